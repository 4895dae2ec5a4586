/* Keeps and searches histories. */
#include "daemon/job/history.h"

#include <string.h>

#include "shared/util/memory.h"

/* Up to the first number of entries all are kept, and up to the second the recent ones. */
#define ENTRIES_FEW 65536
#define ENTRIES_MAX (1U << 21)
#define RECENT_NS (20 * NS_PER_S)

/* How many entries lie before this time. Each starts with its own. */
static size_t count_before(const void *items, size_t count, size_t size, uint64_t time_ns)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = low + (count - low) / 2;

        if (*(const uint64_t *)((const char *)items + middle * size) < time_ns)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Drops the oldest, if that frees a good part. Returns whether it did. */
static bool trim(void *items, size_t *count, size_t size, uint64_t now_ns)
{
    if (*count <= ENTRIES_FEW)
        return false;

    size_t old = count_before(items, *count, size, now_ns - MIN(now_ns, RECENT_NS));
    old = MIN(*count >= ENTRIES_MAX ? MAX(old, *count / 4) : old, *count - ENTRIES_FEW / 2);
    if (old < *count / 4)
        return false;
    *count -= old;
    memmove(items, (char *)items + old * size, *count * size);
    return true;
}

static void forget_old(struct history *history, uint64_t now_ns)
{
    if (trim(history->moves.items, &history->moves.count, sizeof(struct history_move), now_ns))
        history->moves.items[0] = (struct history_move){0, TRACK_PATH_UNKNOWN};
    trim(history->sightings.items, &history->sightings.count, sizeof(struct history_sighting),
         now_ns);
}

static void destroy(struct history *history)
{
    array_finish(&history->moves);
    array_finish(&history->sightings);
    free(history);
}

static void start(struct thread *thread, bool has_own_pids)
{
    struct process *process = thread->process;
    struct history *history = thread->history = memory_new(1, sizeof(*history));

    if (has_own_pids && !thread->own_tid)
        thread->own_tid = (pid_t)procfs_read_number(process->pid, thread->tid, "status", "NSpid:");
    history->thread = thread->row->id;
    history->tid = has_own_pids ? thread->own_tid : thread->tid;
    array_append(&history->moves, ((struct history_move){0, thread->path}));
    array_append(&process->histories, history);
}

void history_keep(struct process *process, bool has_own_pids, uint64_t now_ns)
{
    size_t kept = 0;

    array_for_each(thread, &process->threads) {
        if (!(*thread)->history && (*thread)->tid)
            start(*thread, has_own_pids);
    }
    array_for_each(item, &process->histories) {
        struct history *history = *item;

        if (history->end_ns && history->end_ns + RECENT_NS < now_ns) {
            destroy(history);
            continue;
        }
        forget_old(history, now_ns);
        process->histories.items[kept++] = history;
    }
    process->histories.count = kept;
}

void history_end_thread(struct thread *thread, uint64_t end_ns)
{
    if (thread->history)
        thread->history->end_ns = MAX(end_ns, 1);
}

void history_finish(struct process *process)
{
    array_for_each(history, &process->histories)
        destroy(*history);
    array_finish(&process->histories);
}

void history_note_path(struct thread *thread, uint64_t time_ns)
{
    struct history *history = thread->history;
    const struct history_move *last = &history->moves.items[history->moves.count - 1];

    if (last->path != thread->path)
        array_append(&history->moves,
                     ((struct history_move){MAX(time_ns, last->time_ns), thread->path}));
}

void history_note_stack(struct thread *thread, struct history_sighting sighting)
{
    struct history *history = thread->history;
    size_t count = history->sightings.count;

    sighting.time_ns =
        MAX(sighting.time_ns, count ? history->sightings.items[count - 1].time_ns : 0);
    array_append(&history->sightings, sighting);
}

const struct history *history_find(const struct process *process, pid_t tid)
{
    for (size_t i = process->histories.count; i-- > 0;) {
        if (process->histories.items[i]->tid == tid)
            return process->histories.items[i];
    }
    return NULL;
}

const struct history_move *history_move_at(const struct history *history, uint64_t time_ns)
{
    size_t count = count_before(history->moves.items, history->moves.count,
                                sizeof(struct history_move), MIN(time_ns, UINT64_MAX - 1) + 1);

    return &history->moves.items[count - 1];
}

size_t history_sighting_from(const struct history *history, uint64_t time_ns)
{
    return count_before(history->sightings.items, history->sightings.count,
                        sizeof(struct history_sighting), time_ns);
}
