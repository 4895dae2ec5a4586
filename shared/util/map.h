/*
 * The hash map, from bytes to a number or a pointer. All zeros is an empty one.
 *
 * Keys are copied, and those of up to 16 bytes cost no allocation. A struct used as a key must have
 * no padding. Adding or removing a key moves the entries.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

union map_value {
    uint64_t number;
    void *pointer;
};

struct map_entry {
    uint32_t hash; /* 0 in an unused entry. */
    uint32_t key_size;
    union {
        unsigned char bytes[16];
        void *allocated;
    } key;
    union map_value value;
};

struct map {
    struct map_entry *entries;
    size_t count;
    size_t capacity;
};

void map_finish(struct map *map);

/* Returns the key's value, or zero if it has none. */
union map_value map_get(const struct map *map, const void *key, size_t key_size);

/* Returns where the key's value is kept, after adding the key with a value of zero if it is new. */
union map_value *map_put(struct map *map, const void *key, size_t key_size)
    __attribute__((returns_nonnull));

void map_remove(struct map *map, const void *key, size_t key_size);

/* Hints that the key will soon be looked up. */
void map_prefetch(const struct map *map, const void *key, size_t key_size);

const void *map_entry_key(const struct map_entry *entry);
struct map_entry *map_next(const struct map *map, struct map_entry *previous);

/* NOLINTBEGIN(bugprone-macro-parentheses): entry is a declarator. */
#define map_for_each(entry, map) \
    for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))
/* NOLINTEND(bugprone-macro-parentheses) */
