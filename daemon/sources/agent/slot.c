/* Follows a slot from one thread to the next. */
#include "daemon/sources/agent/slot.h"

#include <sys/mman.h>

#include "daemon/sources/agent/drain.h"
#include "daemon/sources/agent/readings.h"
#include "daemon/sources/agent/totals.h"
#include "shared/util/memory.h"

struct slot_reader *slot_reader_create(struct segment_reader *segment, uint32_t index)
{
    const struct segment_geometry *geometry = &segment->geometry;
    struct segment_slot *shared =
        mmap(NULL, slot_bytes(geometry), PROT_READ | PROT_WRITE, MAP_SHARED, segment->fd,
             (off_t)segment_slot_offset(geometry, index));

    if (shared == MAP_FAILED)
        return NULL;

    struct slot_reader *slot = memory_new(1, sizeof(*slot));
    slot->segment = segment;
    slot->shared = shared;
    /* A tail that has moved shows that someone else has been reading. */
    slot->is_old = segment->is_old || (shared->ring.tail && !segment->is_guest);
    slot->ring = (struct ring_reader){
        .mask = geometry->ring_words - 1,
        .words = slot_ring_words(shared, geometry),
        .ring = &shared->ring,
    };
    return slot;
}

static struct thread *find_by_own_tid(const struct process *process, pid_t own_tid)
{
    array_for_each(thread, &process->threads) {
        if ((*thread)->own_tid == own_tid && !(*thread)->end_ns)
            return *thread;
    }
    return NULL;
}

/* Takes an id from the process's own namespace. Returns null if that thread has ended. */
static struct thread *translate_tid(const struct segment_reader *segment, pid_t own_tid)
{
    struct process *process = segment->process;
    struct thread *known = find_by_own_tid(process, own_tid);
    number_list tids = {0};

    if (known)
        return known;
    procfs_list(process->pid, "task", &tids);
    array_for_each(tid, &tids) {
        struct thread *thread = tasks_thread(process, *tid, segment->drained_ns);

        if (!thread->own_tid)
            thread->own_tid = (pid_t)procfs_read_number(process->pid, *tid, "status", "NSpid:");
    }
    array_finish(&tids);
    return find_by_own_tid(process, own_tid);
}

static struct thread *find_holder(const struct slot_reader *slot)
{
    const struct segment_reader *segment = slot->segment;
    struct process *process = segment->process;
    pid_t tid = slot->shared->tid;
    struct thread *thread = NULL;

    if (tid == segment->own_pid)
        thread = process->main_thread;
    else if (tid > 0 && segment->has_own_pids)
        thread = translate_tid(segment, tid);
    else if (tid > 0)
        thread = tasks_thread(process, tid, segment->drained_ns);
    return thread && !thread->has_slot ? thread : tasks_shared_thread(process);
}

static void bind_thread(struct slot_reader *slot, struct thread *thread)
{
    slot->thread = thread;
    slot->tid = slot->shared->tid;
    thread->has_slot = thread->tid != 0;
}

static void unbind_thread(struct slot_reader *slot)
{
    if (!slot->thread)
        return;
    drain_end_gap(slot);
    slot->thread->has_slot = false;
    slot->thread->path = 0;
    slot->thread = NULL;
    array_for_each(node, &slot->nodes) {
        node->row = NULL;
        node->open = false;
    }
}

static void let_thread_go(struct slot_reader *slot)
{
    struct thread *thread = slot->thread;

    if (thread && thread->position) {
        thread->position->gone = true;
        ledger_touch(thread->position);
    }
    if (thread && thread->tid && !thread->end_ns && thread != thread->process->main_thread)
        tasks_end_thread(thread, slot->segment->timebase->ns);
    totals_close_calls(slot);
    unbind_thread(slot);
}

/* What is unread belongs to several threads that cannot be told apart. */
static void credit_to_all(struct slot_reader *slot, uint64_t end_ns)
{
    let_thread_go(slot);
    bind_thread(slot, tasks_shared_thread(slot->segment->process));
    drain_ring(slot, true);
    totals_read(slot, end_ns);
    let_thread_go(slot);
}

static void release(struct slot_reader *slot)
{
    uint32_t state = SLOT_ENDED;

    if (ring_readable(&slot->ring) > 0 ||
        !atomic_compare_exchange_strong(&slot->shared->state, &state, SLOT_READING))
        return;
    if (slot->shared->takeovers != slot->takeovers) {
        /* Another thread has come and gone since the state was read. */
        slot->shared->state = SLOT_ENDED;
        return;
    }
    if (slot->thread)
        totals_read(slot, 0);
    let_thread_go(slot);
    totals_reset_extremes(slot);
    slot->shared->state = SLOT_FREE;
}

/*
 * A guest has no say in when the slot is emptied and given to the next thread. Returns whether
 * there is a thread to read.
 */
static bool follow_as_guest(struct slot_reader *slot, uint32_t state)
{
    bool is_held = state == SLOT_ACTIVE || state == SLOT_ENDED;

    if (slot->thread && (!is_held || slot->shared->tid != slot->tid)) {
        if (!is_held) {
            drain_ring(slot, true);
            totals_read(slot, 0);
        }
        let_thread_go(slot);
        array_finish(&slot->sums);
        readings_reset(slot);
    }
    return is_held;
}

uint64_t slot_reader_drain(struct slot_reader *slot)
{
    uint64_t words = ring_readable(&slot->ring);
    /* In this order, so that an end that is seen is never that of a thread before the takeover. */
    uint32_t takeovers = slot->shared->takeovers;
    uint32_t state = slot->shared->state;

    /* The calls of threads that ended under an earlier daemon are still in the tally. */
    if (slot->is_old && (state == SLOT_FREE || state == SLOT_READING))
        credit_to_all(slot, 0);
    if (slot->segment->is_guest && !follow_as_guest(slot, state))
        return 0;
    if (state == SLOT_FREE && slot->segment->process->was_running)
        return 0;
    if (state == SLOT_UNUSED || state == SLOT_READING || state > SLOT_FREE ||
        (state == SLOT_FREE && words))
        segment_reader_condemn(slot->segment);
    if (slot->segment->damaged && slot->thread)
        slot->thread->path = TRACK_PATH_UNKNOWN;
    if (slot->segment->damaged || state == SLOT_FREE || (state == SLOT_TAKEN && !slot->thread))
        return 0;

    if (takeovers != slot->takeovers) {
        slot->takeovers = takeovers;
        credit_to_all(slot, 0);
    } else {
        if (!slot->thread)
            bind_thread(slot, find_holder(slot));
        drain_ring(slot, false);
    }
    if (state == SLOT_ENDED && !slot->segment->is_guest)
        release(slot);
    return words;
}

void slot_reader_snapshot(struct slot_reader *slot)
{
    if (slot->thread && slot->shared->takeovers == slot->takeovers)
        totals_read(slot, slot->thread->end_ns);
}

void slot_reader_destroy(struct slot_reader *slot, uint64_t end_ns)
{
    if (slot->shared->takeovers != slot->takeovers && !slot->segment->damaged) {
        credit_to_all(slot, end_ns);
    } else if (slot->thread) {
        drain_ring(slot, true);
        totals_read(slot, slot->thread->end_ns ? MIN(slot->thread->end_ns, end_ns) : end_ns);
    }
    unbind_thread(slot);
    munmap(slot->shared, slot_bytes(&slot->segment->geometry));
    array_finish(&slot->nodes);
    array_finish(&slot->sums);
    readings_finish(slot);
    free(slot);
}
