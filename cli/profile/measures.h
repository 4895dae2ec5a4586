/* Puts a profile's measures in order, and makes the times of its calls add up. */
#pragma once

#include "cli/profile/profile.h"

/* Sorts the lists, merges calls of one origin, fits estimates into their parents, sets self_ns. */
void measures_settle(struct profile *profile);
void measures_finish(struct measures *measures);

/* Adds the counts, times and extremes of `call` to `sum`. */
void call_add(struct call *sum, const struct call *call);
void counter_add(struct counter *sum, const struct counter *counter);
