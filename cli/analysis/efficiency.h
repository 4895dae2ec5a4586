/* The POP metrics of a job's parallel efficiency, from its totals. */
#pragma once

#include "cli/profile/profile.h"

struct efficiency {
    size_t rank_count;      /* Of ranks that use MPI. With none, nothing else is valid. */
    uint64_t runtime_ns;    /* The longest rank's, without starting and ending MPI. */
    uint64_t useful_max_ns; /* Useful time is time outside MPI. */
    uint64_t useful_mean_ns;
    int32_t busiest_rank;
    uint64_t cpu_ns; /* Of the ranks for which it is known, like the next. */
    uint64_t life_ns;
};

/* Returns each thread's time inside MPI, allocated. */
uint64_t *efficiency_mpi_times(const struct profile *profile);

struct efficiency efficiency_measure(const struct profile *profile);

static inline double efficiency_load_balance(const struct efficiency *efficiency)
{
    return (double)efficiency->useful_mean_ns / (double)efficiency->useful_max_ns;
}

static inline double efficiency_communication(const struct efficiency *efficiency)
{
    return (double)efficiency->useful_max_ns / (double)efficiency->runtime_ns;
}

static inline double efficiency_parallel(const struct efficiency *efficiency)
{
    return (double)efficiency->useful_mean_ns / (double)efficiency->runtime_ns;
}
