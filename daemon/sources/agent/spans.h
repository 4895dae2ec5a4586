/* Reads a segment's spans. Most of their time is in the nodes of paths: this adds the rest. */
#pragma once

#include "daemon/sources/agent/slot.h"

/* Spans that are open run until `end_ns`, or until now if that is 0. */
void spans_read(struct segment_reader *segment, uint64_t end_ns);

/* For an open node whose span another thread has stopped: when, on the pause clock. Else 0. */
uint64_t spans_stopped_ticks(const struct slot_reader *slot,
                             const volatile struct tally_node *node);

uint32_t spans_count(const struct segment_reader *segment);
/* The row for what a span has on no path. Null if the segment is damaged. */
Perfd__V1__CallTotal *spans_pathless_row(struct segment_reader *segment, uint32_t index);
