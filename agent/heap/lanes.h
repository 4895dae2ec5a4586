/*
 * A lane is what one thread allocates through: it owns places, so that counting needs no atomic
 * operation. When its thread ends, the next one to come takes it over.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define LANE_SETS 1024
#define LANE_WAYS 4
#define LANE_PAGES 64

struct lane {
    _Atomic bool is_taken;
    int32_t tid;
    uint32_t other_place;  /* The one past the cap, or 0. */
    int64_t pending_bytes; /* What the process's level does not have yet. */
    uintptr_t readable_pages[LANE_PAGES];
    uint32_t recent_places[LANE_SETS][LANE_WAYS];
};

/* Returns null if there is no room. */
struct lane *lanes_take(void);
void lanes_release(struct lane *lane);
/* For a forked child, while it has one thread. */
void lanes_forget(void);
