/*
 * The requests that one call starts, waits for, tests or frees. They are looked up before the call,
 * since it overwrites their handles and other threads may get those at once.
 */
#pragma once

#include <stdbool.h>

#include "agent/mpi/wrappers/request.h"

/* Enough for a three-dimensional halo exchange with no allocation. */
#define BATCH_FEW 64

struct batch {
    int count;                  /* 0 if the arguments are not usable. */
    const MPI_Request *handles; /* The job's array. */
    struct request **requests;  /* By handle: a reference, or null. */
    bool receives;              /* One of them is an active receive, so statuses are needed. */
    MPI_Status *allocated_statuses;
    struct request *few_requests[BATCH_FEW];
    MPI_Status few_statuses[BATCH_FEW];
};

void batch_init(struct batch *batch, int count, const MPI_Request *handles);
void batch_finish(struct batch *batch);

/* Return what to give MPI in place of the job's argument, which may say to ignore statuses. */
MPI_Status *batch_statuses(struct batch *batch, MPI_Status *statuses);

static inline MPI_Status *batch_status(struct batch *batch, MPI_Status *status)
{
    return batch->receives && status == MPI_STATUS_IGNORE ? batch->few_statuses : status;
}

/* Says whom the call waits for, if that is one peer. */
void batch_await(const struct batch *batch);

void batch_started(struct batch *batch);
void batch_freed(struct batch *batch);

/* The index may be MPI_UNDEFINED. */
void batch_completed_one(struct batch *batch, int index, const MPI_Status *status);

/* These take any result, since only some of the requests may fail. A wait has no `done`. */
void batch_completed_all(struct batch *batch, int result, const int *done,
                         const MPI_Status *statuses);
void batch_completed_some(struct batch *batch, int result, const int *done, const int *indices,
                          const MPI_Status *statuses);
