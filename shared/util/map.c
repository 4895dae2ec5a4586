/* The hash map: open addressing with linear probing, at most three quarters full. */
#include "shared/util/map.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "shared/util/hash.h"
#include "shared/util/memory.h"

#define HASH_IS_USED (UINT32_C(1) << 31)

static bool key_is_allocated(const struct map_entry *entry)
{
    return entry->key_size > sizeof(entry->key.bytes);
}

const void *map_entry_key(const struct map_entry *entry)
{
    return key_is_allocated(entry) ? entry->key.allocated : entry->key.bytes;
}

/* The usual key has 4 to 16 bytes, and is hashed and compared as two words, which may overlap. */
struct short_key {
    uint64_t first;
    uint64_t last;
};

static inline bool key_is_short(size_t size)
{
    return size >= sizeof(uint32_t) && size <= sizeof(struct short_key);
}

static inline struct short_key read_short_key(const void *key, size_t size)
{
    struct short_key words;
    uint32_t first;
    uint32_t last;

    if (size >= sizeof(uint64_t)) {
        memcpy(&words.first, key, sizeof(words.first));
        memcpy(&words.last, (const char *)key + size - sizeof(words.last), sizeof(words.last));
        return words;
    }
    memcpy(&first, key, sizeof(first));
    memcpy(&last, (const char *)key + size - sizeof(last), sizeof(last));
    return (struct short_key){first, last};
}

static inline uint32_t hash_key(const void *key, size_t size)
{
    if (!key_is_short(size))
        return (uint32_t)hash_bytes(key, size) | HASH_IS_USED;

    struct short_key words = read_short_key(key, size);
    return (uint32_t)hash_mix(hash_mix(hash_mix(HASH_SEED, size), words.first), words.last) |
           HASH_IS_USED;
}

static inline bool has_key(const struct map_entry *entry, const void *key, size_t size)
{
    if (entry->key_size != size)
        return false;
    if (!key_is_short(size))
        return memcmp(map_entry_key(entry), key, size) == 0;

    struct short_key own = read_short_key(entry->key.bytes, size);
    struct short_key other = read_short_key(key, size);
    return own.first == other.first && own.last == other.last;
}

/* Returns the key's entry, or the unused one where it belongs. */
static inline struct map_entry *find(const struct map *map, uint32_t hash, const void *key,
                                     size_t size)
{
    for (size_t index = hash;; index++) {
        struct map_entry *entry = &map->entries[index & (map->capacity - 1)];

        if (!entry->hash || (entry->hash == hash && has_key(entry, key, size)))
            return entry;
    }
}

static void grow(struct map *map)
{
    struct map old = *map;

    map->capacity = old.capacity ? 2 * old.capacity : 4;
    map->entries = memory_new(map->capacity, sizeof(*map->entries));
    map_for_each(entry, &old)
        *find(map, entry->hash, map_entry_key(entry), entry->key_size) = *entry;
    free(old.entries);
}

union map_value map_get(const struct map *map, const void *key, size_t key_size)
{
    if (!map->count)
        return (union map_value){0};
    return find(map, hash_key(key, key_size), key, key_size)->value;
}

union map_value *map_put(struct map *map, const void *key, size_t key_size)
{
    uint32_t hash = hash_key(key, key_size);

    if (4 * (map->count + 1) > 3 * map->capacity)
        grow(map);

    struct map_entry *entry = find(map, hash, key, key_size);
    if (!entry->hash) {
        entry->hash = hash;
        entry->key_size = (uint32_t)key_size;
        if (key_is_allocated(entry))
            entry->key.allocated = memory_copy(key, key_size);
        else
            memcpy(entry->key.bytes, key, key_size);
        map->count++;
    }
    return &entry->value;
}

void map_prefetch(const struct map *map, const void *key, size_t key_size)
{
    if (map->count)
        __builtin_prefetch(&map->entries[hash_key(key, key_size) & (map->capacity - 1)]);
}

void map_remove(struct map *map, const void *key, size_t key_size)
{
    struct map_entry *entry = map->count ? find(map, hash_key(key, key_size), key, key_size) : NULL;

    if (!entry || !entry->hash)
        return;
    if (key_is_allocated(entry))
        free(entry->key.allocated);

    /* Later entries of the run move back into the hole, unless that is before their home. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry - map->entries);
    for (size_t next = (hole + 1) & mask; map->entries[next].hash; next = (next + 1) & mask) {
        if (((next - map->entries[next].hash) & mask) >= ((next - hole) & mask)) {
            map->entries[hole] = map->entries[next];
            hole = next;
        }
    }
    map->entries[hole] = (struct map_entry){0};
    map->count--;
}

struct map_entry *map_next(const struct map *map, struct map_entry *previous)
{
    for (size_t index = previous ? (size_t)(previous - map->entries) + 1 : 0; index < map->capacity;
         index++) {
        if (map->entries[index].hash)
            return &map->entries[index];
    }
    return NULL;
}

void map_finish(struct map *map)
{
    map_for_each(entry, map) {
        if (key_is_allocated(entry))
            free(entry->key.allocated);
    }
    free(map->entries);
    *map = (struct map){0};
}
