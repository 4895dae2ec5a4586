/* The options for what is recorded, when, and where to. Each is the `set` of a row in table.c. */
#pragma once

#include "cli/options/table.h"

option_setter option_set_output, option_set_force, option_set_label, option_set_with,
    option_set_without, option_set_require, option_set_rate, option_set_timeline,
    option_set_timeline_ranks, option_set_budget, option_set_lossless, option_set_ring_size,
    option_set_max_size, option_set_start_paused, option_set_delay, option_set_hang_after,
    option_set_duration, option_set_capture, option_set_include, option_set_exclude,
    option_set_symbols, option_set_max_depth, option_set_max_perf_events, option_set_quiet,
    option_set_name, option_set_inject, option_set_slurm_job;
