/* The tables of who does what: ranks, or else processes, and their threads. */
#pragma once

#include "cli/render/table.h"
#include "cli/top/follower.h"

/* What a process belongs to, the same from one moment to the next: its rank, or else itself. */
typedef uint64_t task_key;

task_key tasks_key_of(const struct profile *profile, const struct process *process);

static inline task_key tasks_key_of_rank(int32_t rank)
{
    return (task_key)rank;
}

/* A row for each rank, or for each process of a job that has none. Its column "key" has the key. */
void tasks_fill(const struct moment *moment, struct table *table);

/* A row for each thread of one of those. */
void tasks_fill_threads(const struct moment *moment, task_key key, struct table *table);

/* Returns for each sampled stack, allocated, its outermost frame of MPI, or 0. */
uint32_t *tasks_find_mpi_frames(const struct profile *profile);
