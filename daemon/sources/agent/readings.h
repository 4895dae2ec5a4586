/* Turns what a thread has read of its meters into each path's own share. */
#pragma once

#include "daemon/sources/agent/slot.h"

/* Takes in one sum of kind SUM_READING, whose node is known to exist. */
void readings_note_sum(struct slot_reader *slot, const struct tally_sum *sum);
/* After all sums of a pass: credits what has changed. */
void readings_credit(struct slot_reader *slot);
/* The slot's sums have been emptied for the next thread. */
void readings_reset(struct slot_reader *slot);
void readings_finish(struct slot_reader *slot);
