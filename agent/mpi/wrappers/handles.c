/* Changes to a table of handles: linear probing, with no tombstones. */
#include "agent/mpi/wrappers/handles.h"

#include <stdlib.h>

#include "agent/mpi/wrappers/world.h"

#define FIRST_CAPACITY 16

static bool grow(struct handles *table)
{
    struct handles grown = {
        .capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY,
        .count = table->count,
    };

    grown.entries = world_allocate(grown.capacity, sizeof(*grown.entries));
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].value)
            *handles_probe(&grown, table->entries[i].key) = table->entries[i];
    free(table->entries);
    *table = grown;
    return true;
}

void *handles_put(struct handles *table, uint64_t key, void *value)
{
    if (2 * table->count >= table->capacity && !handles_get(table, key) && !grow(table))
        return value;

    struct handle_entry *entry = handles_probe(table, key);
    void *old = entry->value;

    *entry = (struct handle_entry){.key = key, .value = value};
    table->count += !old;
    return old;
}

void *handles_remove(struct handles *table, uint64_t key)
{
    if (!table->count)
        return NULL;

    struct handle_entry *entries = table->entries;
    size_t mask = table->capacity - 1;
    size_t hole = handles_probe(table, key) - entries;
    void *value = entries[hole].value;

    if (!value)
        return NULL;
    /* A later entry moves into the hole if its search passes there. */
    for (size_t next = (hole + 1) & mask; entries[next].value; next = (next + 1) & mask) {
        if (((next - handle_hash(entries[next].key)) & mask) >= ((next - hole) & mask)) {
            entries[hole] = entries[next];
            hole = next;
        }
    }
    entries[hole].value = NULL;
    table->count--;
    return value;
}

void handles_finish(struct handles *table)
{
    for (size_t i = 0; i < table->capacity; i++)
        free(table->entries[i].value);
    free(table->entries);
    *table = (struct handles){0};
}
