/* Moves a slot's ring into its thread's timeline, and merges the thread's samples on the way. */
#pragma once

#include "daemon/sources/agent/slot.h"

/* Stops at the horizon, unless `all` is set. */
void events_drain(struct slot_reader *slot, bool all);

/* For a thread that leaves its slot in the middle of a gap. */
void events_end_gap(struct slot_reader *slot);
