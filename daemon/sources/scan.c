/* Finds in /proc what no inherited perf event reports: threads, children and new programs. */
#include "daemon/job/describe.h"
#include "daemon/recorder.h"
#include "shared/util/memory.h"
#include "shared/util/number.h"

#define INTERVAL_MIN_NS (10 * NS_PER_MS)
/* Looking at a thread takes about a hundredth of this. */
#define INTERVAL_PER_THREAD_NS (2 * NS_PER_MS)

struct scan {
    struct recorder *recorder;
    uint64_t due_ns;
};

static void *scan_start(struct recorder *recorder)
{
    struct scan *scan = memory_new(1, sizeof(*scan));

    scan->recorder = recorder;
    return scan;
}

static void scan_program(struct process *process, bool reread_mappings)
{
    struct task_status status;

    if (procfs_read_status(process->pid, 0, &status) < 0 || !status.image)
        return;

    bool is_new = process->image && status.image != process->image;
    if (is_new)
        tasks_note_exec(process, status.name, 0);
    if (is_new || reread_mappings)
        address_space_read(&process->space, process->recorder->binaries, process->pid);
    process->image = status.image;
}

static int compare_numbers(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static void scan_threads(struct process *process, const number_list *tids, uint64_t now_ns)
{
    struct task_status status;

    array_for_each(item, &process->threads) {
        struct thread *thread = *item;

        if (thread->tid && !thread->end_ns &&
            !bsearch(&thread->tid, tids->items, tids->count, sizeof(int), compare_numbers))
            tasks_end_thread(thread, now_ns);
    }
    array_for_each(tid, tids) {
        struct thread *thread = tasks_thread(process, *tid, now_ns);

        if (!thread->name[0] && procfs_read_status(process->pid, *tid, &status) == 0)
            tasks_name_thread(thread, status.name);
    }
}

static void scan_children(struct process *process, const number_list *tids, uint64_t now_ns)
{
    struct recorder *recorder = process->recorder;
    number_list children = {0};
    struct task_status status;

    array_for_each(tid, tids)
        procfs_list_children(process->pid, *tid, &children);
    array_for_each(child, &children) {
        /* A zombie may be one whose end has been recorded already. */
        if (!tasks_find_process(recorder, *child) && *child != (pid_t)recorder->node->daemon_pid &&
            procfs_read_status(*child, 0, &status) == 0 && !task_status_has_ended(&status))
            tasks_discover_process(recorder, *child, now_ns);
    }
    array_finish(&children);
}

/* Returns how many threads it looked at. */
static size_t scan_process(struct process *process, bool after_loss, uint64_t now_ns)
{
    number_list tids = {0};

    scan_program(process, after_loss);
    if (procfs_list(process->pid, "task", &tids) == 0 && tids.count) {
        array_sort(&tids, compare_numbers);
        scan_threads(process, &tids, now_ns);
        scan_children(process, &tids, now_ns);
    }

    size_t count = tids.count;
    array_finish(&tids);
    return count;
}

/* When a set-user-id program starts, perf_event lets go of the process, and says that it ended. */
static void check_still_followed(struct process *process, uint64_t now_ns)
{
    size_t size = 0;

    if (!process->followed || !process->main_thread->end_ns ||
        process->main_thread->end_ns + INTERVAL_MIN_NS > now_ns)
        return;
    /* A main thread that has really ended has no command line. */
    free(procfs_read(process->pid, 0, "cmdline", &size));
    if (size > 0) {
        process->followed = false;
        process->main_thread->end_ns = 0;
    }
}

static void scan_drain(void *state, uint64_t horizon_ns)
{
    struct scan *scan = state;
    struct recorder *recorder = scan->recorder;
    bool is_due = horizon_ns >= scan->due_ns;
    bool after_loss = is_due && recorder->records_were_lost;
    bool is_needed = false;
    size_t thread_count = 0;

    if (recorder->records_were_lost)
        recorder->last_loss_ns = horizon_ns;
    /* The list grows as children are found. */
    for (size_t i = 0; i < recorder->processes.count; i++) {
        struct process *process = recorder->processes.items[i];

        if (!process->end_noticed_ns)
            check_still_followed(process, horizon_ns);
        if (is_due && !process->end_noticed_ns && (!process->followed || after_loss)) {
            process->undescribed |= after_loss;
            thread_count += scan_process(process, after_loss, horizon_ns);
        }
        if (process->undescribed)
            describe_process(process);
        is_needed |= !process->followed;
    }
    if (after_loss)
        recorder->records_were_lost = false;
    if (thread_count)
        scan->due_ns = horizon_ns + MAX(INTERVAL_MIN_NS, thread_count * INTERVAL_PER_THREAD_NS);
    if (is_needed)
        recorder_drain_within(recorder,
                              MAX(subtract_capped(scan->due_ns, horizon_ns), RECORDER_GLANCE_NS));
}

const struct source_type scan_source = {
    .start = scan_start,
    .drain = scan_drain,
    .stop = free,
};
