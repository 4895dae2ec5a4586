/*
 * Chooses from the totals what the timeline shows. A lane is a process, or a host's counters.
 *
 * A job with few processes has each in detail. Of a larger one only some are, and the rest are in
 * outline: the busiest thread's innermost call or sample, its waits, and the GPUs' work.
 */
#pragma once

#include "cli/profile/timeline.h"

struct lane {
    uint32_t process; /* PROFILE_NONE for a host. */
    uint32_t file;
    uint32_t main_thread;
    bool is_detailed;
    uint64_t useful_ns;  /* The main thread's time outside MPI, if it is known; or else CPU time. */
    uint32_t host_label; /* The chart sets these two. */
    uint32_t program_label;
};

struct lanes {
    ARRAY(struct lane) all;
    size_t known_processes; /* Reading may add some to the profile. */
    uint32_t *of_processes; /* Indexes, or PROFILE_NONE, like the next two. */
    uint32_t *of_files;
    uint32_t *of_threads;
    size_t process_count; /* Of those that are selected, shown or not. */
    size_t shown_count;
    size_t detailed_count;
    size_t idle_threads; /* Left out of detailed processes, like the next. */
    size_t surplus_threads;
};

void lanes_init(struct lanes *lanes, const struct profile *profile,
                const struct timeline_selection *selection);
void lanes_finish(struct lanes *lanes);
