/* One-sided operations. Those to one target share an id, until a synchronisation completes them. */
#include "cli/export/otf2/mpi.h"

#define EVERY_TARGET OTF2_UNDEFINED_UINT32
#define LOCK_ID 0

static OTF2_RmaWinRef window_of(const struct mpi_thread *thread)
{
    struct trace *trace = thread->writer->trace;
    struct communicator *communicator = &trace->communicators.list.items[thread->aim.window];

    if (!communicator->window) {
        array_append(&trace->windows, thread->aim.window);
        communicator->window = (uint32_t)trace->windows.count;
    }
    return communicator->window - 1;
}

static struct rma_open *find_open(const struct mpi_thread *thread, bool is_lock)
{
    array_for_each(open, &thread->rma_open) {
        if (open->aim.window == thread->aim.window && open->aim.target == thread->aim.target &&
            (open->matching_id == 0) == is_lock)
            return open;
    }
    return NULL;
}

void rma_take_aim(struct mpi_thread *thread, uint64_t id, uint64_t stored_peer, bool is_exclusive)
{
    const struct writer *writer = thread->writer;
    const struct communicators *communicators = &writer->trace->communicators;
    uint32_t index = communicators_find(communicators, id);
    uint32_t target = communicators_rank(communicators, index, stored_peer - 1);

    if (thread->rank == PROFILE_NONE || index == COMMUNICATORS_NONE ||
        (stored_peer && target == COMMUNICATORS_NONE))
        return;
    thread->aim = (struct rma_aim){index, stored_peer ? target : EVERY_TARGET};
    if (thread->call.action == ACTION_LOCK && !find_open(thread, true)) {
        OTF2_EvtWriter_RmaRequestLock(writer->events, NULL, writer->time_ns, window_of(thread),
                                      thread->aim.target, LOCK_ID,
                                      is_exclusive ? OTF2_LOCK_EXCLUSIVE : OTF2_LOCK_SHARED);
        array_push(&thread->rma_open)->aim = thread->aim;
    }
}

static void write_access(struct mpi_thread *thread, uint64_t sent_bytes, uint64_t received_bytes)
{
    const struct writer *writer = thread->writer;
    struct rma_open *open = find_open(thread, false);
    OTF2_RmaWinRef window = window_of(thread);
    uint32_t target = thread->aim.target;

    if (!open) {
        open = array_push(&thread->rma_open);
        *open = (struct rma_open){thread->aim, ++thread->matching_id};
    }
    if (thread->call.action == ACTION_PUT)
        OTF2_EvtWriter_RmaPut(writer->events, NULL, writer->time_ns, window, target, sent_bytes,
                              open->matching_id);
    else if (thread->call.action == ACTION_GET)
        OTF2_EvtWriter_RmaGet(writer->events, NULL, writer->time_ns, window, target, received_bytes,
                              open->matching_id);
    else
        OTF2_EvtWriter_RmaAtomic(writer->events, NULL, writer->time_ns, window, target,
                                 thread->call.operation, sent_bytes, received_bytes,
                                 open->matching_id);
}

bool rma_take_transfer(struct mpi_thread *thread, const uint64_t *values)
{
    const struct writer *writer = thread->writer;
    enum region_action action = thread->call.action;

    if (action == ACTION_FENCE || action == ACTION_WINDOW_FREE)
        rma_take_aim(thread, values[COLLECTIVE_COMMUNICATOR], 0, false);
    if (thread->aim.window == COMMUNICATORS_NONE)
        return false;
    if (action == ACTION_PUT || action == ACTION_GET || action == ACTION_ATOMIC) {
        write_access(thread, values[COLLECTIVE_SENT], values[COLLECTIVE_RECEIVED]);
    } else if (!thread->is_synchronising) {
        OTF2_EvtWriter_RmaCollectiveBegin(writer->events, NULL, writer->time_ns);
        thread->is_synchronising = true;
    }
    return true;
}

static void complete_accesses(struct mpi_thread *thread)
{
    const struct writer *writer = thread->writer;
    const struct rma_aim *aim = &thread->aim;

    for (size_t i = thread->rma_open.count; i-- > 0;) {
        const struct rma_open *open = &thread->rma_open.items[i];

        if (!open->matching_id || open->aim.window != aim->window ||
            (aim->target != EVERY_TARGET && open->aim.target != aim->target))
            continue;
        OTF2_EvtWriter_RmaOpCompleteBlocking(writer->events, NULL, writer->time_ns,
                                             window_of(thread), open->matching_id);
        array_swap_remove(&thread->rma_open, i);
    }
}

static void release_lock(struct mpi_thread *thread)
{
    const struct writer *writer = thread->writer;
    const struct rma_open *lock = find_open(thread, true);

    if (!lock)
        return;
    OTF2_EvtWriter_RmaReleaseLock(writer->events, NULL, writer->time_ns, window_of(thread),
                                  thread->aim.target, LOCK_ID);
    array_swap_remove(&thread->rma_open, lock - thread->rma_open.items);
}

static void end_collective(const struct mpi_thread *thread)
{
    const struct writer *writer = thread->writer;
    OTF2_RmaWinRef window = window_of(thread);
    OTF2_RmaSyncLevel level = OTF2_RMA_SYNC_LEVEL_PROCESS;

    if (thread->call.action == ACTION_WINDOW_CREATE)
        OTF2_EvtWriter_RmaWinCreate(writer->events, NULL, writer->time_ns, window);
    else if (thread->call.action == ACTION_WINDOW_FREE)
        OTF2_EvtWriter_RmaWinDestroy(writer->events, NULL, writer->time_ns, window);
    else
        level |= OTF2_RMA_SYNC_LEVEL_MEMORY;
    OTF2_EvtWriter_RmaCollectiveEnd(writer->events, NULL, writer->time_ns, thread->call.operation,
                                    level, window, OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
}

void rma_leave(struct mpi_thread *thread)
{
    enum region_action action = thread->call.action;

    if (thread->aim.window == COMMUNICATORS_NONE)
        return;
    if (thread->is_synchronising || action == ACTION_UNLOCK || action == ACTION_FLUSH)
        complete_accesses(thread);
    if (action == ACTION_UNLOCK)
        release_lock(thread);
    if (thread->is_synchronising)
        end_collective(thread);
    thread->is_synchronising = false;
    thread->aim.window = COMMUNICATORS_NONE;
}
