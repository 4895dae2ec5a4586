/*
 * The table of requests. MPI reuses a handle as soon as its request ends, and gives one shared
 * handle to all sends that ended at once, so a new request always displaces the old.
 */
#include "agent/mpi/wrappers/request.h"

#include "agent/mpi/wrappers/message.h"

static struct handles requests;
static struct request *spares;

struct request *request_find(MPI_Request handle)
{
    struct request *request = handles_get(&requests, HANDLE_KEY(handle));

    if (request)
        request->references++;
    return request;
}

void request_release(struct request *request)
{
    if (!request || --request->references > 0)
        return;
    if (request->posting)
        order_abandon(&request->communicator->order, request->posting);
    communicator_release(request->communicator);
    request->next_spare = spares;
    spares = request;
}

static void insert(struct request *request, MPI_Request handle)
{
    request->key = HANDLE_KEY(handle);
    request->references++;
    request_release(handles_put(&requests, request->key, request));
}

void request_move(struct request *request, MPI_Request handle)
{
    /* Another thread may have been given the old handle by now. */
    if (handles_get(&requests, request->key) == request)
        request_release(handles_remove(&requests, request->key));
    if (handle != library.request_null)
        insert(request, handle);
}

void requests_forget(void)
{
    /* A removal may move another entry into its place. */
    for (size_t i = 0; i < requests.capacity;) {
        struct request *request = requests.entries[i].value;

        if (!request || request->references > 1) {
            i++;
            continue;
        }
        if (request->posting)
            order_cancel(&request->communicator->order, request->posting);
        request->posting = NULL;
        request_release(handles_remove(&requests, requests.entries[i].key));
    }
}

static struct request *allocate(void)
{
    struct request *request = spares;

    if (!request)
        return world_allocate(1, sizeof(*request));
    spares = request->next_spare;
    return request;
}

/* Inlined, so that the fields go straight into the record. */
HOT_INLINE void track(struct communicator *communicator, MPI_Request handle, struct request fields)
{
    if (world_state() != WORLD_RUNNING)
        return;
    world_lock();
    struct request *request = communicator && fields.peer != MPI_PROC_NULL ? allocate() : NULL;

    if (request) {
        *request = fields;
        request->communicator = communicator_retain(communicator);
        insert(request, handle);
    } else {
        if (communicator && fields.posting)
            order_abandon(&communicator->order, fields.posting);
        request_release(handles_remove(&requests, HANDLE_KEY(handle)));
    }
    world_unlock();
}

void request_send(struct call *call, MPI_Request handle, int peer, int tag)
{
    track(call_communicator(call), handle,
          (struct request){.ticket = call->ticket, .peer = peer, .tag = tag, .active = true});
}

void request_receive(struct call *call, MPI_Request handle, int peer, int tag)
{
    struct communicator *communicator = call_communicator(call);
    struct request fields = {.peer = peer, .tag = tag, .receives = true, .active = true};

    if (communicator && peer != MPI_PROC_NULL)
        fields.posting = message_post(communicator, peer, tag);
    track(communicator, handle, fields);
}

void request_claimed(struct call *call, MPI_Request handle)
{
    track(call->communicator, handle,
          (struct request){.number = call->number,
                           .posting = call->posting,
                           .peer = MPI_ANY_SOURCE,
                           .tag = MPI_ANY_TAG,
                           .receives = true,
                           .active = true});
}

void request_persistent_send(struct call *call, MPI_Request handle, int peer, int tag,
                             MPI_Count count, MPI_Datatype type)
{
    uint64_t bytes = peer == MPI_PROC_NULL ? 0 : type_bytes(count, type);

    track(call_communicator(call), handle,
          (struct request){.peer = peer, .tag = tag, .bytes = bytes, .persistent = true});
}

void request_persistent_receive(struct call *call, MPI_Request handle, int peer, int tag)
{
    track(call_communicator(call), handle,
          (struct request){.peer = peer, .tag = tag, .receives = true, .persistent = true});
}

/* Ranks number a duplicate as they start it, but its handle is of no use until it is complete. */
void request_duplicate(struct call *call, MPI_Request handle, MPI_Comm created)
{
    struct communicator *child = communicator_duplicate(call_communicator(call));

    track(child, handle, (struct request){.created = created, .creates = true});
    if (!child)
        return;
    world_lock();
    communicator_release(child);
    world_unlock();
}

void request_other(struct call *call, MPI_Request handle)
{
    track(call->ticket ? call->communicator : NULL, handle,
          (struct request){.ticket = call->ticket});
}

void request_deliver(struct request *request)
{
    request->creates = false;
    world_lock();
    communicator_retain(request->communicator);
    world_unlock();
    communicator_install(request->created, request->communicator);
}

void request_found_done(MPI_Request handle)
{
    if (world_state() != WORLD_RUNNING)
        return;
    world_lock();
    struct request *request = request_find(handle);
    world_unlock();

    if (request && request->creates)
        request_deliver(request);
    world_lock();
    request_release(request);
    world_unlock();
}

void request_cancelled(MPI_Request handle)
{
    if (world_state() != WORLD_RUNNING)
        return;
    world_lock();
    struct request *request = handles_get(&requests, HANDLE_KEY(handle));

    if (request)
        request->cancelled = true;
    if (request && request->posting)
        request->posting->cancelling = true;
    world_unlock();
}
