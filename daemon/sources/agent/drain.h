/* Empties a slot's ring. */
#pragma once

#include "daemon/sources/agent/slot.h"

/* Stops at the horizon, unless `all` is set. */
void drain_ring(struct slot_reader *slot, bool all);

/* For a thread that leaves its slot in the middle of a gap. */
void drain_end_gap(struct slot_reader *slot);
