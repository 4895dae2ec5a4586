/* All sources. */
#include "daemon/sources/source.h"

const struct source_type *const source_types[SOURCE_TYPE_COUNT] = {
    &sample_source,  &scan_source,         &sched_source,  &agent_source,    &counters_source,
    &gpu_source,     &usage_source,        &hang_source,   &coverage_source, &node_source,
    &plugins_source, &gpu_counters_source, &openmp_source, &probe_source,
};
