/* Making and dropping the tables of live blocks. */
#include "agent/heap/blocks.h"

#include "agent/heap/room.h"

#define ZONE_BYTES (BLOCK_STRETCHES * sizeof(struct block_stretch))

void *_Atomic block_zones[1U << (BLOCK_ADDRESS_BITS - BLOCK_ZONE_BITS)];

static size_t table_bytes(enum block_table kind)
{
    return kind == BLOCKS_LARGE ? sizeof(uint64_t) << (BLOCK_STRETCH_BITS - BLOCK_LARGE_BITS)
                                : sizeof(uint32_t) << (BLOCK_STRETCH_BITS - BLOCK_SMALL_BITS);
}

static void *find_or_map(void *_Atomic *pointer, size_t bytes)
{
    void *found = *pointer;
    void *mapped = found ? NULL : room_map(bytes);

    if (mapped && atomic_compare_exchange_strong(pointer, &found, mapped))
        return mapped;
    room_unmap(mapped, bytes);
    return found;
}

void *blocks_add_table(uintptr_t address, enum block_table kind)
{
    struct block_stretch *zone = find_or_map(&block_zones[address >> BLOCK_ZONE_BITS], ZONE_BYTES);

    if (!zone)
        return NULL;
    zone += (address >> BLOCK_STRETCH_BITS) % BLOCK_STRETCHES;
    return find_or_map(&zone->tables[kind], table_bytes(kind));
}

void blocks_forget(void)
{
    for (size_t i = 0; i < LENGTH(block_zones); i++) {
        struct block_stretch *zone = block_zones[i];

        if (!zone)
            continue;
        block_zones[i] = NULL;
        for (size_t stretch = 0; stretch < BLOCK_STRETCHES; stretch++) {
            for (enum block_table kind = 0; kind < BLOCK_TABLE_COUNT; kind++) {
                if (zone[stretch].tables[kind])
                    room_unmap(zone[stretch].tables[kind], table_bytes(kind));
            }
        }
        room_unmap(zone, ZONE_BYTES);
    }
}
