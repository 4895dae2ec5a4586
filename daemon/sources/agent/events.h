/* Turns a ring's records into its thread's timeline, and merges the thread's samples on the way. */
#pragma once

#include "daemon/sources/agent/slot.h"

/* The ring is copied out in blocks that fit the processor's first cache. */
#define EVENTS_BLOCK_WORDS 1024
/* With ticks shifted as in a record, a time is the upper word of one product. */
#define EVENTS_SCALE_SHIFT (64 - RING_TICKS_SHIFT)

/* One drain of one ring. Its times in ticks count from the horizon, so most are negative. */
struct drain {
    struct slot_reader *slot;
    struct thread *thread;
    struct timeline *timeline;
    bool is_stored;
    uint64_t horizon_ticks;
    uint64_t horizon_ns;
    int64_t scaled_ns_per_tick;
    int64_t earliest_ticks; /* A record from before is damaged. */
    int64_t latest_ticks;   /* A record from after is left for the next drain. */
    uint64_t time_ns;       /* Of the last record. */
};

/*
 * Takes the records of a block from word *taken on, until one starts at `end` or later. Returns 0
 * if it stopped at one that is not yet due, and -1 at one that is damaged.
 */
int64_t events_take(struct drain *drain, const uint64_t *words, uint64_t count, uint64_t end,
                    uint64_t *taken);

/* Ends the thread's open call, as a record with these ticks would. Returns whether that is due. */
bool events_leave(struct drain *drain, uint64_t ticks);

/* The thread is at this node from now on. Only the second says so on the timeline. */
void events_move_to(struct drain *drain, uint32_t node);
void events_restate(struct drain *drain, uint32_t node);

/* Stores a gap that the daemon has left, by passing over records. */
void events_put_gap(struct drain *drain, uint64_t lost_events);
/* Ends the gap that the agent has left, if there is one. `lost_events` is the ring's whole count.
 */
void events_end_gap(struct drain *drain, uint64_t lost_events, uint64_t end_ns);
