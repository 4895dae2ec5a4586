/*
 * A table from MPI handles to pointers. All zeros is an empty one. It stands in for the project's
 * map, which is slower for one-word keys and would end the job when memory runs out.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A handle is a pointer in Open MPI and an int in MPICH. */
#define HANDLE_KEY(handle) ((uint64_t)(uintptr_t)(handle))

struct handle_entry {
    uint64_t key;
    void *value; /* Null in an unused entry. */
};

struct handles {
    struct handle_entry *entries;
    size_t capacity; /* A power of two, and at least twice the count. */
    size_t count;
};

static inline size_t handle_hash(uint64_t key)
{
    return (key * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
}

/* Returns the key's entry, or the unused one where it would go. The table must have entries. */
static inline struct handle_entry *handles_probe(const struct handles *table, uint64_t key)
{
    for (size_t index = handle_hash(key);; index++) {
        struct handle_entry *entry = &table->entries[index & (table->capacity - 1)];

        if (!entry->value || entry->key == key)
            return entry;
    }
}

static inline void *handles_get(const struct handles *table, uint64_t key)
{
    return table->count ? handles_probe(table, key)->value : NULL;
}

/* Returns what the table has no place for now: the key's old value, or with no memory the new. */
void *handles_put(struct handles *table, uint64_t key, void *value);

/* Returns the key's value, or null. */
void *handles_remove(struct handles *table, uint64_t key);

/* Frees the table and each value. */
void handles_finish(struct handles *table);
