/* Takes the stacks that no sample shows: those of threads that are not running. */
#pragma once

#include "daemon/sources/sample/sampler.h"

/* Looks, now and then, at threads that have had no sample for a while. It stops none. */
void look_at_silent_threads(struct sampler *sampler);

/* Brings every thread's stack up to date. It stops a thread where there is no other way. */
void look_at_all_threads(struct sampler *sampler);
