/*
 * Reports collectives that have succeeded, or started. A rank sends what it contributes and
 * receives what it is given, its own share included, so MPI_IN_PLACE changes nothing. Arguments
 * that MPI ignores on a rank may hold anything, and are not looked at.
 */
#pragma once

#include <stdbool.h>

#include "agent/mpi/wrappers/call.h"

/* A buffer with one block for each rank. */
struct blocks {
    MPI_Count count;
    MPI_Datatype type;
    const void *counts;        /* By rank, in place of count. */
    bool large;                /* They are MPI_Count, and not int. */
    const MPI_Datatype *types; /* By rank, in place of type. */
};

#define SAME(count_, type_) (&(struct blocks){.count = (count_), .type = (type_)})
#define COUNTS(counts_) .counts = (counts_), .large = sizeof(*(counts_)) > sizeof(int)
#define VARIED(counts_, type_) (&(struct blocks){COUNTS(counts_), .type = (type_)})
#define TYPED(counts_, types_) (&(struct blocks){COUNTS(counts_), .types = (types_)})

/* The bytes of one rank's block, and of the first so many. */
uint64_t blocks_one(const struct blocks *blocks, int rank);
uint64_t blocks_all(const struct blocks *blocks, int ranks);

/* With no communicator, the data is that of a window or file, and no other rank's call matches. */
void collective_report(struct call *call, int root, uint64_t sent_bytes, uint64_t received_bytes);

/* Ranks wait for each other in MPI_Finalize, after which nothing can be reported. */
void collective_finalize(struct call *call);

/* Every rank gives and gets this many bytes. */
void collective_symmetric(struct call *call, uint64_t bytes);

void collective_broadcast(struct call *call, int root, MPI_Count count, MPI_Datatype type);
void collective_reduce(struct call *call, int root, MPI_Count count, MPI_Datatype type);
void collective_exclusive_scan(struct call *call, MPI_Count count, MPI_Datatype type);
void collective_reduce_scatter(struct call *call, const struct blocks *blocks);
void collective_gather(struct call *call, int root, bool in_place, const struct blocks *send,
                       const struct blocks *receive);
void collective_scatter(struct call *call, int root, bool in_place, const struct blocks *send,
                        const struct blocks *receive);
void collective_allgather(struct call *call, bool in_place, const struct blocks *send,
                          const struct blocks *receive);
void collective_alltoall(struct call *call, bool in_place, const struct blocks *send,
                         const struct blocks *receive);
