/* Credits what a segment tells of files. */
#pragma once

#include "daemon/sources/agent/slot.h"

/* For a SUM_IO whose node has been read. */
void io_credit_sum(struct slot_reader *slot, const struct tally_sum *sum, struct sum_state *old);

/* For a NAME_FILE, which may hold what found no sum. */
void io_credit_name(struct segment_reader *segment, uint32_t id);
