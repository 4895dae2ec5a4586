/* The little that libgptl needs of MPI. It is linked to none, and uses what the program has. */
#pragma once

#include "agent/gptl/state.h"
#include "shared/timing/summary.h"

/* With no MPI running, or for a plain number in place of a communicator, it is one rank alone. */
struct ranks {
    bool has_mpi;
    uintptr_t communicator;
    int rank;
    int size;
};

struct ranks mpi_ranks_of(uintptr_t communicator);
struct ranks mpi_ranks_of_fortran(int communicator);

/* All ranks call it, and the first then has the summary of all. */
int mpi_reduce(struct ranks ranks, struct timing_summary *summary, struct error *error);

int mpi_time_barrier(struct ranks ranks, const char *name);

/* For GPTLsync_mpi: from now on, perfd's wrappers tell of MPI calls. */
void mpi_observe(void);
