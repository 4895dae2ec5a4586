/*
 * The size and place of each live block, kept beside the heap so that the blocks stay as they are.
 * Every address has its own entry, which only the block's holder touches, so there is no lock.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/attributes.h"
#include "shared/util/macros.h"

#define BLOCK_PLACE_BITS 18
#define BLOCK_PLACE_MASK ((1U << BLOCK_PLACE_BITS) - 1)

/* An address is a zone, a stretch in that, and a byte in that. */
#define BLOCK_ADDRESS_BITS 48
#define BLOCK_ZONE_BITS 34
#define BLOCK_STRETCH_BITS 21
#define BLOCK_STRETCHES (1U << (BLOCK_ZONE_BITS - BLOCK_STRETCH_BITS))

/* No two blocks of 256 bytes or more start in the same 256, so those need fewer entries. */
#define BLOCK_LARGE_BITS 8
#define BLOCK_SMALL_BITS 4
#define BLOCK_TAG_BITS (BLOCK_LARGE_BITS - 3)

enum block_table {
    BLOCKS_LARGE,     /* 64 bits each: the size, blocks_tag(), the place. */
    BLOCKS_SMALL,     /* 32 bits each: the size, the place. */
    BLOCKS_SMALL_ODD, /* The same for addresses between two multiples of 16. */
    BLOCK_TABLE_COUNT,
};

struct block {
    uint32_t place; /* Its index plus 1; 0 for no block. */
    uint64_t bytes;
};

struct block_stretch {
    void *_Atomic tables[BLOCK_TABLE_COUNT];
};

extern AGENT_HIDDEN void *_Atomic block_zones[1U << (BLOCK_ADDRESS_BITS - BLOCK_ZONE_BITS)];

/* Returns null if there is no room. */
void *blocks_add_table(uintptr_t address, enum block_table kind);
/* For a forked child, while it has one thread. */
void blocks_forget(void);

static inline bool blocks_can_hold(uintptr_t address)
{
    return !(address >> BLOCK_ADDRESS_BITS) && address % 8 == 0;
}

static inline void *blocks_table(uintptr_t address, enum block_table kind)
{
    struct block_stretch *zone =
        atomic_load_explicit(&block_zones[address >> BLOCK_ZONE_BITS], memory_order_acquire);

    if (UNLIKELY(!zone))
        return NULL;
    zone += (address >> BLOCK_STRETCH_BITS) % BLOCK_STRETCHES;
    return atomic_load_explicit(&zone->tables[kind], memory_order_acquire);
}

static inline size_t blocks_index(uintptr_t address, unsigned bits)
{
    return address % (1U << BLOCK_STRETCH_BITS) >> bits;
}

static inline enum block_table blocks_small_table(uintptr_t address)
{
    return address & 8 ? BLOCKS_SMALL_ODD : BLOCKS_SMALL;
}

static inline struct block blocks_unpack_large(uint64_t entry)
{
    return (struct block){entry & BLOCK_PLACE_MASK, entry >> (BLOCK_PLACE_BITS + BLOCK_TAG_BITS)};
}

static inline struct block blocks_unpack_small(uint32_t entry)
{
    return (struct block){entry & BLOCK_PLACE_MASK, entry >> BLOCK_PLACE_BITS};
}

/* The bits of an address that the index of a large block leaves out. */
static inline uint64_t blocks_tag(uintptr_t address)
{
    return address % (1U << BLOCK_LARGE_BITS) / 8;
}

/* Returns false if there is no room. `stale` gets a block there that was freed out of sight. */
static inline bool blocks_put(uintptr_t address, struct block block, struct block *stale)
{
    bool is_large = block.bytes >> BLOCK_LARGE_BITS;
    enum block_table kind = is_large ? BLOCKS_LARGE : blocks_small_table(address);

    if (UNLIKELY(!blocks_can_hold(address) ||
                 block.bytes >> (64 - BLOCK_PLACE_BITS - BLOCK_TAG_BITS)))
        return false;

    void *table = blocks_table(address, kind);
    if (UNLIKELY(!table) && !(table = blocks_add_table(address, kind)))
        return false;
    if (is_large) {
        _Atomic uint64_t *entry =
            (_Atomic uint64_t *)table + blocks_index(address, BLOCK_LARGE_BITS);
        uint64_t word =
            (block.bytes << BLOCK_TAG_BITS | blocks_tag(address)) << BLOCK_PLACE_BITS | block.place;

        *stale = blocks_unpack_large(atomic_load_explicit(entry, memory_order_relaxed));
        atomic_store_explicit(entry, word, memory_order_relaxed);
    } else {
        uint32_t *entry = (uint32_t *)table + blocks_index(address, BLOCK_SMALL_BITS);

        *stale = blocks_unpack_small(*entry);
        *entry = (uint32_t)block.bytes << BLOCK_PLACE_BITS | block.place;
    }
    return true;
}

/* Removes the block at an address, if one is known. */
static inline struct block blocks_take(uintptr_t address)
{
    if (UNLIKELY(!blocks_can_hold(address)))
        return (struct block){0};

    _Atomic uint64_t *large = blocks_table(address, BLOCKS_LARGE);
    if (large) {
        large += blocks_index(address, BLOCK_LARGE_BITS);

        /* It may be a neighbour's, which another thread is changing. */
        uint64_t word = atomic_load_explicit(large, memory_order_relaxed);
        if (word && (word >> BLOCK_PLACE_BITS) % (1U << BLOCK_TAG_BITS) == blocks_tag(address)) {
            atomic_store_explicit(large, 0, memory_order_relaxed);
            return blocks_unpack_large(word);
        }
    }

    uint32_t *small = blocks_table(address, blocks_small_table(address));
    uint32_t word = small ? small[blocks_index(address, BLOCK_SMALL_BITS)] : 0;
    if (word)
        small[blocks_index(address, BLOCK_SMALL_BITS)] = 0;
    return blocks_unpack_small(word);
}
