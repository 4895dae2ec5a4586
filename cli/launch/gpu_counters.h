/* Checks --gpu-counters before the job starts. */
#pragma once

#include "daemon/options.h"
#include "shared/util/error.h"

/* Fails for a metric that CUPTI knows on no chip. Any other trouble is the sampler's to tell. */
int gpu_counters_check(const struct gpu_counter_options *options, struct error *error);
