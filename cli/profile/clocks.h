/* Brings the files' clocks onto one axis, which starts with the job. */
#pragma once

#include "cli/profile/profile.h"

/* Takes what the fit needs from a file's rows. */
void clocks_link(struct file *file, const struct rows *rows);

/* Fits by the wall clocks, and converts every point in time of a profile that is fully linked. */
void clocks_align(struct profile *profile);

/*
 * Gives clocks new places, and moves every point in time along. `offsets_ns` has for each clock the
 * job's time less the local one at each end of a piece. The axis then starts with the job again.
 */
void clocks_move(struct profile *profile, double *const *offsets_ns);

/* Returns a clock's present offsets in that form, allocated. */
double *clocks_copy_offsets(const struct clock *clock);

/* The clock of the lowest rank. */
uint32_t clocks_reference(const struct profile *profile);

/*
 * Returns how long ago a file got its last totals, by the wall clock of a host that may be wrong
 * and by the file system's; or infinity if neither tells. The future is negative.
 */
double clocks_silence_ns(const char *path, const struct rows *rows);
