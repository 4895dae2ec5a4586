/* Says whom a call is about to wait for, so that a hang can be explained from outside. */
#pragma once

#include "agent/mpi/wrappers/call.h"

/* Returns null if there is nothing to fill in. The wait has no ranks yet. */
static inline struct tally_wait *await_begin(enum tally_wait_kind kind,
                                             const struct communicator *communicator)
{
    struct tally_wait *wait = communicator ? perfd_module_await() : NULL;

    if (wait) {
        wait->kind = kind;
        wait->communicator = communicator->id;
        wait->number = wait->range_count = 0;
    }
    return wait;
}

/* Each returns false if not all are known, or they do not fit. The wait then has no ranks. */
bool await_add_peer(struct tally_wait *wait, const struct communicator *communicator, int peer);
bool await_add_members(struct tally_wait *wait, const struct communicator *communicator);

static inline void await_peer(const struct call *call, enum tally_wait_kind kind, int peer)
{
    struct tally_wait *wait = peer == MPI_PROC_NULL ? NULL : await_begin(kind, call->communicator);
    int rank = wait ? communicator_world_rank(call->communicator, peer) : MODULE_NO_RANK;

    if (LIKELY(rank != MODULE_NO_RANK)) {
        wait->ranges[0] = (struct wait_range){rank, 1, 1};
        wait->range_count = 1;
    } else if (wait) {
        await_add_peer(wait, call->communicator, peer);
    }
}

/* An exchange is taken to wait for its source, if it has one. */
static inline void await_exchange(const struct call *call, int peer, int source)
{
    if (source == MPI_PROC_NULL)
        await_peer(call, WAIT_TO_SEND, peer);
    else
        await_peer(call, peer == MPI_PROC_NULL ? WAIT_TO_RECEIVE : WAIT_TO_EXCHANGE, source);
}

void await_collective(const struct call *call);

/* Works out, once, the ranges that a new communicator's peers make. */
void await_describe_members(struct communicator *communicator);
