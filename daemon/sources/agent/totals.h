/* Turns a slot's tally into the totals of its thread. */
#pragma once

#include "daemon/sources/agent/slot.h"

/* Gives paths to the nodes that are new. */
void totals_read_nodes(struct slot_reader *slot);

/* Whether the tally has this node, which may be a new one. */
static inline bool totals_has_node(struct slot_reader *slot, uint64_t node)
{
    if (node >= slot->nodes.count)
        totals_read_nodes(slot);
    return node < slot->nodes.count;
}

/* Calls that are open run until `end_ns`, or until now if that is 0. */
void totals_read(struct slot_reader *slot, uint64_t end_ns);

/* Adds the difference of two durations to a sum. It may be negative. */
uint64_t totals_add_difference_ns(const struct timebase *timebase, uint64_t sum_ns, uint64_t ticks,
                                  uint64_t old_ticks);

/* The thread has ended, and left its calls. */
void totals_close_calls(struct slot_reader *slot);

/* For a slot that no thread holds: the next one must not inherit its shortest and longest. */
void totals_reset_extremes(struct slot_reader *slot);
