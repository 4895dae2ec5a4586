/* Reports the messages that a call starts or completes. */
#include "agent/mpi/wrappers/batch.h"

#include <stdlib.h>

#include "agent/mpi/wrappers/await.h"
#include "agent/mpi/wrappers/message.h"

static bool is_pending_receive(const struct request *request)
{
    return request && request->receives && request->active;
}

void batch_init(struct batch *batch, int count, const MPI_Request *handles)
{
    batch->count = 0;
    batch->handles = handles;
    batch->requests = batch->few_requests;
    batch->receives = false;
    batch->allocated_statuses = NULL;
    if (count <= 0 || !handles || world_state() != WORLD_RUNNING)
        return;
    if (count > BATCH_FEW && !(batch->requests = world_allocate(count, sizeof(struct request *))))
        return;

    batch->count = count;
    world_lock();
    for (int i = 0; i < count; i++) {
        batch->requests[i] = request_find(handles[i]);
        batch->receives |= is_pending_receive(batch->requests[i]);
    }
    world_unlock();
}

/* Handles change when a request ends, even in an error, and when Open MPI restarts a busy one. */
void batch_finish(struct batch *batch)
{
    if (batch->count == 0)
        return;
    world_lock();
    for (int i = 0; i < batch->count; i++) {
        struct request *request = batch->requests[i];

        if (request && request->key != HANDLE_KEY(batch->handles[i]))
            request_move(request, batch->handles[i]);
        request_release(request);
    }
    world_unlock();
    if (batch->count > BATCH_FEW) {
        free(batch->requests);
        free(batch->allocated_statuses);
    }
}

MPI_Status *batch_statuses(struct batch *batch, MPI_Status *statuses)
{
    if (!batch->receives || statuses != MPI_STATUSES_IGNORE)
        return statuses;
    if (batch->count <= BATCH_FEW)
        return batch->few_statuses;
    batch->allocated_statuses = world_allocate(batch->count, sizeof(MPI_Status));
    batch->receives = batch->allocated_statuses != NULL;
    return batch->receives ? batch->allocated_statuses : statuses;
}

/* Sends often end without their peer, so they count only where there is no receive. */
void batch_await(const struct batch *batch)
{
    struct tally_wait *wait = NULL;

    for (int i = 0; i < batch->count; i++) {
        const struct request *request = batch->requests[i];

        if (!request || !request->active || request->receives != batch->receives ||
            request->peer == MPI_PROC_NULL)
            continue;
        wait = wait
                   ?: await_begin(batch->receives ? WAIT_TO_RECEIVE : WAIT_TO_SEND,
                                  request->communicator);
        if (!wait || !await_add_peer(wait, request->communicator, request->peer))
            return;
    }
}

void batch_started(struct batch *batch)
{
    static atomic_flag noted = ATOMIC_FLAG_INIT;

    for (int i = 0; i < batch->count; i++) {
        struct request *request = batch->requests[i];

        if (UNLIKELY(!request) && world.is_injected)
            world_note_once(&noted, "persistent requests that were made before perfd attached have "
                                    "calls and times, but no peers or bytes; start the job under "
                                    "perfd-run for those");
        if (!request || !request->persistent)
            continue;
        world_lock();
        request->active = true;
        request->cancelled = false;
        world_unlock();
        if (!request->receives)
            request->ticket = message_sent_on(request->communicator, request->peer, request->tag,
                                              request->bytes, true);
        else if (!request->posting)
            request->posting = message_post(request->communicator, request->peer, request->tag);
    }
}

/* Asking MPI whether the message has come could raise the receive's error in the job. */
void batch_freed(struct batch *batch)
{
    static atomic_flag noted = ATOMIC_FLAG_INIT;

    if (batch->receives && !batch->requests[0]->cancelled)
        world_note_once(&noted, "a receive was given to MPI_Request_free before it completed, so "
                                "only its sender counts the message; wait for it instead");
}

static void complete_receive(struct request *request, const MPI_Status *status)
{
    struct posting *posting = request->posting;
    int cancelled = 0;

    request->posting = NULL;
    if (request->cancelled)
        library.PMPI_Test_cancelled(status, &cancelled);
    if (!cancelled) {
        message_received_on(request->communicator, posting, request->number, status);
    } else if (posting) {
        perfd_module_done(posting->ticket);
        world_lock();
        order_cancel(&request->communicator->order, posting);
        world_unlock();
    }
}

void batch_completed_one(struct batch *batch, int index, const MPI_Status *status)
{
    struct request *request = index >= 0 && index < batch->count ? batch->requests[index] : NULL;

    if (batch->receives && is_pending_receive(request)) {
        complete_receive(request, status);
    } else if (request && request->ticket) {
        perfd_module_done(request->ticket);
        request->ticket = 0;
    }
    if (request && request->persistent)
        request->active = false;
    else if (request && UNLIKELY(request->creates))
        request_deliver(request);
}

/* Whether the call failed in the way that gives each status an outcome of its own. */
static bool failed_in_part(const struct batch *batch, int result)
{
    int class = MPI_ERR_UNKNOWN;

    if (batch->receives)
        library.PMPI_Error_class(result, &class);
    return class == MPI_ERR_IN_STATUS;
}

/* With no indices, the statuses are in the order of the requests. */
static void complete_many(struct batch *batch, int result, int count, const int *indices,
                          const MPI_Status *statuses)
{
    for (int i = 0; i < count; i++)
        if (result == MPI_SUCCESS || statuses[i].MPI_ERROR == MPI_SUCCESS)
            batch_completed_one(batch, indices ? indices[i] : i,
                                batch->receives ? &statuses[i] : NULL);
}

void batch_completed_all(struct batch *batch, int result, const int *done,
                         const MPI_Status *statuses)
{
    if (result == MPI_SUCCESS ? !done || *done : failed_in_part(batch, result))
        complete_many(batch, result, batch->count, NULL, statuses);
}

void batch_completed_some(struct batch *batch, int result, const int *done, const int *indices,
                          const MPI_Status *statuses)
{
    if ((result == MPI_SUCCESS || failed_in_part(batch, result)) && *done != MPI_UNDEFINED)
        complete_many(batch, result, *done, indices, statuses);
}
