/* Brings the files' clocks onto one axis, which starts with the job. */
#pragma once

#include "cli/profile/profile.h"

/* Returns the wall clock at `monotonic_ns` by a file's earliest snapshot, or 0 if it has none. */
uint64_t clocks_realtime_ns(const struct rows *rows, uint64_t monotonic_ns);

/* Converts every point in time of a profile whose files have all been linked. */
void clocks_align(struct profile *profile);
