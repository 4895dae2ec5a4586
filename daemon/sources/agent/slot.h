/* Reads one slot of a segment, and credits what is new in it to the thread that holds it. */
#pragma once

#include "daemon/sources/agent/segment.h"

/* The numbers are those that have been credited, to this thread or an earlier one. */
struct node_state {
    uint32_t path;
    uint32_t parent;
    uint64_t calls;
    uint64_t estimated_calls;
    uint64_t total_ticks;
    Perfd__V1__CallTotal *row; /* The present thread's, or null. */
    bool open;
    bool on_open_path;
};

struct sum_state {
    uint64_t count;
    uint64_t bytes;
    double sum;
    uint64_t transfers;
    uint64_t ticks;
};

struct slot_reader {
    struct segment_reader *segment;
    struct segment_slot *shared;
    struct thread *thread; /* Null between threads. */
    uint32_t takeovers;

    ARRAY(struct node_state) nodes;
    ARRAY(struct sum_state) sums;
    ARRAY(struct read_counter) read_counters;
    uint64_t entered_ticks; /* Of the open call, when the position was last written. */
    uint64_t traffic_count;
    uint64_t progress; /* These two as of `activity_ns`; see position.c. */
    uint64_t polls;
    uint64_t activity_ns;
    double cost_ticks;
    bool was_reduced; /* The budget or a filter has taken some of its calls off the timeline. */
    uint64_t made_records;
    uint64_t omitted_events;

    struct ring_reader ring;
    bool is_old; /* Its timeline starts now, and what the ring holds is passed over. */
    pid_t tid;   /* Of the thread, as the slot had it. */
    uint64_t earlier_lost_events;
    uint32_t node;          /* Where the thread is after the last record. */
    uint32_t early_leaves;  /* Those that are stored, and that a worker has yet to write. */
    uint64_t pause_changes; /* Of the process, that the timeline has been restated after. */
    uint64_t drained_events;
    uint64_t lost_events;
    uint64_t resumed_lost_events; /* Of those, the ones in gaps that have ended. */
    uint64_t gap_start_ns;        /* 0 outside a gap. */
    uint64_t gap_end_ns;          /* When events were last seen to be lost. */
};

/* Returns null if the slot cannot be mapped. */
struct slot_reader *slot_reader_create(struct segment_reader *segment, uint32_t index);
/* Reads it for the last time, as it stood at `end_ns`. */
void slot_reader_destroy(struct slot_reader *slot, uint64_t end_ns);

/* Returns how many words the ring held. */
uint64_t slot_reader_drain(struct slot_reader *slot);
void slot_reader_snapshot(struct slot_reader *slot);

/* The node itself, or its nearest caller that has not been taken off the timeline. */
static inline uint32_t slot_nearest_on_timeline(const struct slot_reader *slot, uint32_t node)
{
    while (node >= TALLY_FIRST_FREE && slot_nodes(slot->shared)[node].off_timeline)
        node = slot->nodes.items[node].parent;
    return node;
}
