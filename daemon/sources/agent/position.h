/* Where a thread stands, by its tally: its open call, whom that waits for, and vain polls. */
#pragma once

#include "daemon/sources/agent/slot.h"

/* Call it after the slot's totals have been read. `open_node` is known to exist. */
void position_read(struct slot_reader *slot, uint32_t open_node, uint64_t pause_state);
