/* Reports point-to-point messages. Ranks and tags come as the job gave them to MPI. */
#pragma once

#include "agent/mpi/wrappers/call.h"
#include "agent/mpi/wrappers/type.h"

static inline MPI_Status *status_or(MPI_Status *status, MPI_Status *own)
{
    return status == MPI_STATUS_IGNORE ? own : status;
}

/* Returns a ticket if the send `goes_on` after this call. */
uint32_t message_sent_on(struct communicator *communicator, int peer, int tag, uint64_t bytes,
                         bool goes_on);

static inline void message_sent(struct call *call, int peer, int tag, MPI_Count count,
                                MPI_Datatype type)
{
    if (peer != MPI_PROC_NULL && call_communicator(call))
        call->ticket =
            message_sent_on(call->communicator, peer, tag, type_bytes(count, type), call->goes_on);
}

struct posting *message_post(struct communicator *communicator, int peer, int tag);

/* Takes over the posting. With none, `number` is the message's. */
void message_received_on(struct communicator *communicator, struct posting *posting,
                         uint32_t number, const MPI_Status *status);
void message_received(struct call *call, const MPI_Status *status);
void message_probed(struct call *call, const MPI_Status *status);

/* A matched receive names no communicator, so it claims what its probe found. */
void message_matched(struct call *call, const MPI_Status *status, MPI_Message message);
void message_claim(struct call *call, const MPI_Message *message);

/* Drops what probes have found. It needs the world's lock. */
void messages_forget(void);

static inline void message_claimed(struct call *call, const MPI_Status *status)
{
    if (call->communicator)
        message_received_on(call->communicator, call->posting, call->number, status);
}
