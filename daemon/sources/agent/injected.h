/*
 * A segment with injected MPI wrappers. They are on while some attachment wants them, and what
 * they counted for earlier ones is no part of this one.
 */
#pragma once

#include "daemon/sources/agent/slot.h"

/* Turns them on, unless this attachment does not want them. */
void injected_hold(struct segment_reader *segment);
/* Turns them off, unless another attachment holds them. */
void injected_release(struct segment_reader *segment);

/* Treats the MPI calls and traffic that the slot has now as credited. */
void injected_take_baseline(struct slot_reader *slot);
