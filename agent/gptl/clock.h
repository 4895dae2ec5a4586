/* Seconds, from the agent's ticks. With no daemon to ask, libgptl measures their rate by itself. */
#pragma once

#include "shared/segment/clock.h"

/* Both need the lock. The rate gets better as time passes. */
void clock_start(void);
double clock_seconds_per_tick(void);

/* The whole process's, as GPTL has always had it. */
void clock_read_cpu(double *user_s, double *system_s);
