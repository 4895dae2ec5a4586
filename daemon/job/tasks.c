/* Adding and removing processes and threads. */
#include "daemon/job/tasks.h"

#include <stdio.h>

#include "daemon/jit/program.h"
#include "daemon/job/ending.h"
#include "daemon/job/history.h"
#include "daemon/job/merge.h"
#include "daemon/recorder.h"
#include "shared/util/memory.h"

/* Once this many threads of a process have come and gone, its new ones share a row. */
#define ENDED_THREAD_ROWS_MAX 1024
/* A thread that ends less than this before its process may have been ended with it. */
#define THREAD_GRACE_NS (200 * NS_PER_MS)

struct process *tasks_find_process(const struct recorder *recorder, pid_t pid)
{
    return map_get(&recorder->processes_by_pid, &pid, sizeof(pid)).pointer;
}

struct process *tasks_add_process(struct recorder *recorder, pid_t pid,
                                  const struct process *parent, uint64_t start_ns)
{
    struct process *process = memory_new(1, sizeof(*process));
    Perfd__V1__Process *row = ledger_add(&recorder->ledger, LEDGER_PROCESSES);

    *process = (struct process){recorder, pid, row, .undescribed = !parent};
    row->pid = (uint32_t)pid;
    row->start_ns = start_ns;
    row->rank = -1;
    process->jit = jit_program_create(pid, start_ns, parent ? parent->jit : NULL);
    if (parent) {
        row->parent = parent->row->id;
        row->rank = parent->row->rank;
        ledger_set_text(row, &row->command, parent->row->command);
        address_space_copy(&process->space, &parent->space);
        process->followed = parent->followed;
        process->image = parent->image;
    }
    map_put(&recorder->processes_by_pid, &pid, sizeof(pid))->pointer = process;
    array_append(&recorder->processes, process);
    pauses_init(process, parent);
    ending_watch(process);
    process->main_thread = tasks_add_thread(process, pid, start_ns);
    if (parent)
        tasks_name_thread(process->main_thread, parent->main_thread->name);
    recorder_expect_activity(recorder);
    return process;
}

struct process *tasks_expect_process(struct recorder *recorder, pid_t pid, uint64_t now_ns)
{
    struct process *process = tasks_find_process(recorder, pid);
    struct task_status status = {0};

    if (process)
        return process;
    procfs_read_status(pid, 0, &status);
    process = tasks_add_process(recorder, pid, tasks_find_process(recorder, status.parent), now_ns);
    if (status.image != process->image)
        tasks_note_exec(process, status.name, 0);
    process->image = status.image;
    return process;
}

struct process *tasks_discover_process(struct recorder *recorder, pid_t pid, uint64_t now_ns)
{
    struct process *process = tasks_find_process(recorder, pid);

    if (!process) {
        process = tasks_expect_process(recorder, pid, now_ns);
        address_space_read(&process->space, recorder->binaries, pid);
    }
    return process;
}

void tasks_note_exec(struct process *process, const char *name, uint64_t time_ns)
{
    SOURCES_EACH(process->recorder, end_program, process);
    process->execs++;
    process->exec_ns = time_ns;
    process->undescribed = true;
    process->image = 0;
    /* Another thread may have called exec, and taken the main thread's place. */
    process->main_thread->end_ns = 0;
    array_for_each(thread, &process->threads) {
        if (*thread != process->main_thread && (*thread)->tid && !(*thread)->end_ns &&
            (*thread)->start_ns < time_ns)
            tasks_end_thread(*thread, time_ns);
    }
    ledger_set_text(process->row, &process->row->command, name);
    tasks_name_thread(process->main_thread, name);
    recorder_expect_activity(process->recorder);
}

struct thread *tasks_find_thread(const struct process *process, pid_t tid)
{
    const pid_t key[] = {process->pid, tid};

    return map_get(&process->recorder->threads_by_tid, key, sizeof(key)).pointer;
}

static struct thread *create_thread(struct process *process, pid_t tid, Perfd__V1__Thread *row)
{
    struct thread *thread = memory_new(1, sizeof(*thread));

    *thread = (struct thread){process, tid, .row = row, .track.share.thread = row};
    array_append(&process->threads, thread);
    return thread;
}

static Perfd__V1__Thread *add_thread_row(struct process *process, int32_t number, uint64_t start_ns)
{
    Perfd__V1__Thread *row = ledger_add(&process->recorder->ledger, LEDGER_THREADS);

    row->process = process->row->id;
    row->number = number;
    row->start_ns = start_ns;
    return row;
}

struct thread *tasks_shared_thread(struct process *process)
{
    if (!process->shared_thread)
        process->shared_thread =
            create_thread(process, 0, add_thread_row(process, -1, process->row->start_ns));
    return process->shared_thread;
}

struct thread *tasks_add_thread(struct process *process, pid_t tid, uint64_t start_ns)
{
    struct recorder *recorder = process->recorder;
    bool shares = process->ended_threads >= ENDED_THREAD_ROWS_MAX;
    const pid_t key[] = {process->pid, tid};
    struct thread *thread =
        create_thread(process, tid,
                      shares ? tasks_shared_thread(process)->row
                             : add_thread_row(process, process->numbered_threads++, start_ns));

    thread->start_ns = start_ns;
    if (!shares) {
        thread->row->tid = (uint32_t)tid;
        thread->position = ledger_add(&recorder->ledger, LEDGER_POSITIONS);
        thread->position->thread = thread->row->id;
    }
    process->row->thread_count++;
    ledger_touch(process->row);
    map_put(&recorder->threads_by_tid, key, sizeof(key))->pointer = thread;
    return thread;
}

struct thread *tasks_thread(struct process *process, pid_t tid, uint64_t time_ns)
{
    struct thread *thread = tasks_find_thread(process, tid);

    return thread ? thread : tasks_add_thread(process, tid, time_ns);
}

void tasks_name_thread(struct thread *thread, const char *name)
{
    if (name != thread->name)
        snprintf(thread->name, sizeof(thread->name), "%s", name);
    if (!thread_shares_row(thread) && !thread->has_given_name)
        ledger_set_text(thread->row, &thread->row->name, thread->name);
}

void tasks_end_thread(struct thread *thread, uint64_t end_ns)
{
    thread->process->ended_threads += !thread->end_ns;
    thread->end_ns = end_ns;
}

bool tasks_wants_timeline(const struct process *process)
{
    const struct daemon_options *options = process->recorder->options;

    return options->timeline && rank_list_contains(&options->timeline_ranks, process->row->rank);
}

static void remove_thread(struct thread *thread, uint64_t process_end_ns)
{
    struct recorder *recorder = thread->process->recorder;
    const pid_t key[] = {thread->process->pid, thread->tid};
    uint64_t end_ns = thread->end_ns ? MIN(thread->end_ns, process_end_ns) : process_end_ns;

    SOURCES_EACH(recorder, remove_thread, thread);
    merge_until(thread, UINT64_MAX);
    spells_finish_thread(thread);
    history_end_thread(thread, end_ns);
    timeline_end_chunk(&recorder->timeline, &thread->track);
    if (thread->position && end_ns + THREAD_GRACE_NS < process_end_ns) {
        thread->position->gone = true;
        ledger_touch(thread->position);
    }
    if (thread->position || !thread->tid) {
        thread->row->end_ns = MAX(end_ns, thread->row->start_ns);
        ledger_touch(thread->row);
    }
    if (tasks_find_thread(thread->process, thread->tid) == thread)
        map_remove(&recorder->threads_by_tid, key, sizeof(key));
    array_finish(&thread->pending);
    free(thread);
}

static void remove_ended_threads(struct process *process, uint64_t horizon_ns)
{
    for (size_t i = process->threads.count; i-- > 0;) {
        struct thread *thread = process->threads.items[i];

        if (thread->end_ns && thread->end_ns + THREAD_GRACE_NS < horizon_ns && !thread->has_slot &&
            thread != process->main_thread) {
            array_swap_remove(&process->threads, i);
            remove_thread(thread, horizon_ns);
        }
    }
}

void tasks_remove_process(struct process *process)
{
    struct recorder *recorder = process->recorder;

    ending_conclude(process);
    SOURCES_EACH(recorder, end_program, process);
    SOURCES_EACH(recorder, remove_process, process);
    array_for_each(thread, &process->threads)
        remove_thread(*thread, process->row->end_ns);
    array_finish(&process->threads);
    history_finish(process);
    pauses_finish(process);
    jit_program_release(process->jit);
    address_space_finish(&process->space);

    if (tasks_find_process(recorder, process->pid) == process)
        map_remove(&recorder->processes_by_pid, &process->pid, sizeof(process->pid));
    for (size_t i = 0; i < recorder->processes.count; i++) {
        if (recorder->processes.items[i] == process)
            array_swap_remove(&recorder->processes, i);
    }
    free(process);
}

void tasks_settle(struct recorder *recorder, uint64_t horizon_ns)
{
    for (size_t i = recorder->processes.count; i-- > 0;) {
        struct process *process = recorder->processes.items[i];

        array_for_each(thread, &process->threads)
            merge_until(*thread, horizon_ns);
        pauses_forget(process, horizon_ns);
        ending_poll(process);
        if (!process->end_noticed_ns)
            remove_ended_threads(process, horizon_ns);
        else if (process->end_noticed_ns <= horizon_ns)
            tasks_remove_process(process);
        else
            recorder_drain_within(recorder, 0);
    }
}
