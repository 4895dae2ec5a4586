/* The options that name counters, plugins and probes. Each is the `set` of a row in table.c. */
#pragma once

#include "cli/options/table.h"

option_setter option_set_counters, option_set_gpu_counters, option_set_keep_gpu_counters,
    option_set_plugin, option_set_probe;
