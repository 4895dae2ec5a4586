/*
 * The clock that CUPTI is given. It is CLOCK_MONOTONIC, shifted to agree at the start with the wall
 * clock that CUPTI would use. So a step of the wall clock moves no record, and a tool that takes
 * over sees no jump. CUPTI reads it inside each call of the job, which is the time to take callers.
 */
#pragma once

#include <stdint.h>

void cuda_clock_start(void);

/* CUPTI has no way to take a clock back, so from here on this one is the wall clock. */
void cuda_clock_stop(void);

uint64_t cuda_clock_read(void);

/* Returns 0 for a time that CUPTI did not fill in. */
uint64_t cuda_clock_to_monotonic_ns(uint64_t timestamp);
