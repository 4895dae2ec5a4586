/* What kept each thread from running, from the totals of the scheduler's data. */
#pragma once

#include "cli/profile/profile.h"

/* What a thread did outside MPI. */
enum occupation {
    OCCUPATION_WORK,
    OCCUPATION_QUEUE, /* It waited for a CPU. */
    OCCUPATION_SLEEP,
    OCCUPATION_IO,
    OCCUPATION_BLOCKED, /* One of the last two. */
    OCCUPATION_COUNT,
};

/* The time that a thread waited for a CPU which one sort of task had. */
struct theft {
    uint64_t time_ns;
    uint64_t outside_mpi_ns;
    uint64_t thief_ns;
    uint32_t thief; /* Who took most. These two are valid if time_ns is not 0. */
    uint32_t path;  /* Where it lost most, outside MPI if it lost any there. */
};

struct hindrance {
    uint64_t known_ns; /* In any state. */
    uint64_t running_ns;
    uint64_t migrations;
    uint32_t cpu; /* On which it ran most. */
    uint32_t cpu_count;
    struct theft by_others;
    struct theft by_job;
    uint64_t mpi_ns;
    uint64_t outside_mpi_ns[OCCUPATION_COUNT];
};

/* Returns one for each thread, allocated. */
struct hindrance *hindrance_measure(const struct profile *profile);

/* Of what a rank does more than the others, outside MPI. OCCUPATION_COUNT if that is not known. */
enum occupation hindrance_explain(const struct profile *profile, const struct hindrance *threads,
                                  int32_t rank);
