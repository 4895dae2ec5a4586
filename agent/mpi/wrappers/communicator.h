/* What is known of each communicator: an id that all its members agree on, and its world ranks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/module.h"
#include "agent/mpi/wrappers/handles.h"
#include "agent/mpi/wrappers/library.h"
#include "agent/mpi/wrappers/order.h"

struct communicator {
    uint64_t id;
    uint64_t members;      /* A hash of the ordered world ranks, of both groups if there are two. */
    int rank;              /* This process's, in its own group. */
    int size;              /* Of its own group. */
    int peer_count;        /* Of the group that ranks in calls refer to: the remote one, if any. */
    bool inter;            /* It has a remote group. */
    uint8_t side;          /* Which of the two groups is its own, 1 or 2; or 0. */
    bool same_as_world;    /* Each peer's rank is its world rank, and world_ranks is empty. */
    unsigned references;   /* Requests and calls may outlast the handle. Under the world's lock. */
    struct handles births; /* How many children it has had with each list of members. */
    struct order order;
    uint32_t collective_count;
    uint32_t range_count; /* Of its peers; 0 if they do not fit. */
    struct wait_range ranges[WAIT_RANGES_MAX];
    int *sources; /* Its topology's; null until they are needed. */
    int source_count;
    int world_ranks[]; /* By peer. */
};

/* It counts no references. */
extern AGENT_HIDDEN struct communicator communicator_world;

void communicators_start(void);
void communicators_stop(void);

/* Returns a reference, or null if the handle is new. It calls no MPI, so any handle will do. */
struct communicator *communicator_find(MPI_Comm handle);

/* The same for a handle known to be valid, which it asks MPI about if it is new. */
struct communicator *communicator_adopt(MPI_Comm handle);

/* These two need the world's lock. */
static inline struct communicator *communicator_retain(struct communicator *communicator)
{
    if (communicator != &communicator_world)
        communicator->references++;
    return communicator;
}

void communicator_release(struct communicator *communicator);

/* Name a new communicator, which may be MPI_COMM_NULL. The parent may be null. */
void communicator_created(struct communicator *parent, MPI_Comm handle, int tag);
void communicator_duplicated(struct communicator *parent, MPI_Comm handle);

/* Returns a reference to the record of a duplicate that MPI is still making, or null. */
struct communicator *communicator_duplicate(struct communicator *parent);

/* Takes over a reference, and drops it if the handle has a record already. */
void communicator_install(MPI_Comm handle, struct communicator *communicator);

/* Gives MODULE_NO_RANK for a wildcard, an invalid rank, and a process of another world. */
static inline int communicator_world_rank(const struct communicator *communicator, int peer)
{
    if (peer < 0 || peer >= communicator->peer_count)
        return MODULE_NO_RANK;
    return communicator->same_as_world ? peer : communicator->world_ranks[peer];
}
