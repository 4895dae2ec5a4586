/*
 * A strip is one row of the timeline: slices, in order of time.
 *
 * Strips belong to a pool, which bounds their memory. While its grain is 0, every slice is kept.
 * When there are too many the grain doubles: time is cut into cells of that length, and neighbours
 * that are shorter and start in the same cell are merged. Longer ones stay exact.
 */
#pragma once

#include "cli/profile/profile.h"

#define SLICE_PARTS 4

enum strip_kind {
    STRIP_MARKS,
    STRIP_CALLS,     /* Its index is a depth. */
    STRIP_INNERMOST, /* The innermost call, in place of all depths. */
    STRIP_GAPS,      /* Where calls were not recorded. */
    STRIP_WAITS,
    STRIP_SAMPLES, /* Its index is a depth. */
    STRIP_SCHEDULER,
    STRIP_GPU,     /* Its index is a stream. */
    STRIP_COUNTER, /* Its slices have a level, and no label. */
};

struct slice {
    struct span span;
    uint64_t count;
    uint64_t busy_ns; /* The sum of the lengths of what was merged. */
    bool is_merged;
    uint8_t part_count;
    uint32_t labels[SLICE_PARTS];
    uint64_t times_ns[SLICE_PARTS]; /* At least. A label that finds no room takes the smallest's. */
    union {
        uint64_t value; /* What it means depends on the label; 0 is none. */
        double level;
    };
};

struct strip {
    enum strip_kind kind;
    uint32_t lane;
    uint32_t thread;  /* Or PROFILE_NONE, like the next. */
    uint32_t subject; /* A GPU's device, or a counter's label. */
    uint32_t index;
    struct pool *pool;
    bool is_unsorted;
    uint64_t count; /* Of everything that was added, like the next. */
    uint64_t busy_ns;
    ARRAY(struct slice) slices;
};

/* All zeros is an empty one. */
struct pool {
    ARRAY(struct strip *) strips;
    size_t slice_count;
    unsigned grain_shift; /* 0 while nothing is merged. */
};

static inline uint64_t pool_grain_ns(const struct pool *pool)
{
    return pool->grain_shift ? (uint64_t)1 << pool->grain_shift : 0;
}

/* Takes a strip that has no slices, and returns the pool's copy. */
struct strip *pool_add_strip(struct pool *pool, const struct strip *strip);
/* Doubles the grain. Returns false if it can grow no more. */
bool pool_coarsen(struct pool *pool);
void pool_finish(struct pool *pool);

void strip_add(struct strip *strip, struct span span, uint32_t label, uint64_t value);
/* A long spell or gap comes in pieces, which become one slice. */
void strip_add_spell(struct strip *strip, struct span span, uint32_t label, uint64_t value);
void strip_add_level(struct strip *strip, struct span span, double level);
/* A sample stands for the time before it. Neighbours with one label become one slice. */
void strip_add_samples(struct strip *strip, struct span span, uint32_t label, uint64_t count);
void strip_sort(struct strip *strip);
