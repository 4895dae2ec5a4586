/*
 * Tells from the totals alone which wall clocks are far off. The ranks of an MPI job start at about
 * the same time, and one that starts early waits that much longer in MPI_Init.
 */
#pragma once

#include "cli/profile/profile.h"

/* Returns for each clock, allocated, how far too late its times are; 0 unless that is seconds. */
double *launch_find_clock_errors(const struct profile *profile);
