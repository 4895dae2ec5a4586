/* Carries a communicator from a matching probe to its receive. */
#include "agent/mpi/wrappers/message.h"

static struct handles matched;

void message_matched(struct call *call, int peer, MPI_Message message)
{
    if (peer == MPI_PROC_NULL || !call_communicator(call))
        return;
    world_lock();
    struct communicator *displaced =
        handles_put(&matched, HANDLE_KEY(message), communicator_retain(call->communicator));
    if (displaced)
        communicator_release(displaced);
    world_unlock();
}

void message_claim(struct call *call, const MPI_Message *message)
{
    if (!message || world_state() != WORLD_RUNNING)
        return;
    world_lock();
    call->communicator = handles_remove(&matched, HANDLE_KEY(*message));
    world_unlock();
}
