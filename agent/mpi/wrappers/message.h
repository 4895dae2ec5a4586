/* Reports point-to-point messages. Ranks and tags come as the job gave them to MPI. */
#pragma once

#include "agent/mpi/wrappers/call.h"
#include "agent/mpi/wrappers/type.h"

static inline MPI_Status *status_or(MPI_Status *status, MPI_Status *own)
{
    return status == MPI_STATUS_IGNORE ? own : status;
}

static inline void message_await_on(const struct communicator *communicator, int peer, int tag)
{
    int rank = communicator_world_rank(communicator, peer);

    if (rank != MODULE_NO_RANK)
        perfd_module_await(rank, tag < 0 ? MODULE_NO_TAG : tag, communicator->id);
}

static inline void message_await(const struct call *call, int peer, int tag)
{
    if (call->communicator)
        message_await_on(call->communicator, peer, tag);
}

/* An exchange is taken to wait for its source, if it has one. */
static inline void message_await_exchange(const struct call *call, int peer, int tag, int source,
                                          int source_tag)
{
    if (source == MPI_PROC_NULL)
        message_await(call, peer, tag);
    else
        message_await(call, source, source_tag);
}

static inline void message_sent_on(const struct communicator *communicator, int peer, int tag,
                                   uint64_t bytes)
{
    perfd_module_send(communicator_world_rank(communicator, peer), tag, communicator->id, bytes);
}

static inline void message_sent(struct call *call, int peer, int tag, MPI_Count count,
                                MPI_Datatype type)
{
    if (peer != MPI_PROC_NULL && call_communicator(call))
        message_sent_on(call->communicator, peer, tag, type_bytes(count, type));
}

static inline void message_received_on(const struct communicator *communicator,
                                       const MPI_Status *status)
{
    /* MPI_PROC_NULL, and the source in the status of an inactive request, are negative. */
    if (status->MPI_SOURCE >= 0)
        perfd_module_receive(communicator_world_rank(communicator, status->MPI_SOURCE),
                             status->MPI_TAG, communicator->id, type_received_bytes(status));
}

static inline void message_received(struct call *call, const MPI_Status *status)
{
    if (call_communicator(call))
        message_received_on(call->communicator, status);
}

/* A matched receive names no communicator, so it claims the one that its probe used. */
void message_matched(struct call *call, int peer, MPI_Message message);
void message_claim(struct call *call, const MPI_Message *message);
