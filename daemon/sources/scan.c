/* Finds in /proc what no inherited perf event reports: threads, children and new programs. */
#include "daemon/job/describe.h"
#include "daemon/recorder.h"
#include "shared/util/memory.h"
#include "shared/util/number.h"

#define INTERVAL_MIN_NS (10 * NS_PER_MS)
/* Looking at a thread takes about a hundredth of this. */
#define INTERVAL_PER_THREAD_NS (2 * NS_PER_MS)
/* A round over a large node takes many drains, or it would lose the records that it makes up for.
 */
#define SLICE_NS (3 * NS_PER_MS)
#define REST_PER_WORK 20

struct scan {
    struct recorder *recorder;
    uint64_t due_ns; /* Of the next round. */

    bool is_in_round;
    bool is_after_loss;
    size_t thread_count;
    uint64_t work_ns;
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

static void await_scans(struct scan *scan, size_t first)
{
    for (size_t i = first; i < scan->recorder->processes.count; i++) {
        struct process *process = scan->recorder->processes.items[i];

        process->awaits_scan = !process->followed || scan->is_after_loss;
        scan->is_in_round |= process->awaits_scan;
    }
}

static void begin_round(struct scan *scan)
{
    struct recorder *recorder = scan->recorder;

    *scan = (struct scan){recorder, .is_after_loss = recorder->records_were_lost};
    recorder->records_were_lost = false;
    await_scans(scan, 0);
}

static void continue_round(struct scan *scan, uint64_t horizon_ns)
{
    struct recorder *recorder = scan->recorder;
    uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t spent_ns = 0;
    size_t index = 0;

    /* The list grows as children are found. */
    for (; index < recorder->processes.count && spent_ns < SLICE_NS; index++) {
        struct process *process = recorder->processes.items[index];
        size_t known_count = recorder->processes.count;

        if (!process->awaits_scan || process->end_noticed_ns)
            continue;
        process->awaits_scan = false;
        process->undescribed |= scan->is_after_loss;
        scan->thread_count += scan_process(process, scan->is_after_loss, horizon_ns);
        await_scans(scan, known_count);
        spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    }
    scan->work_ns += spent_ns;
    scan->is_in_round = index < recorder->processes.count;
    if (scan->thread_count)
        scan->due_ns = horizon_ns + MAX(MAX(INTERVAL_MIN_NS, REST_PER_WORK * scan->work_ns),
                                        scan->thread_count * INTERVAL_PER_THREAD_NS);
}

static void scan_drain(void *state, uint64_t horizon_ns)
{
    struct scan *scan = state;
    struct recorder *recorder = scan->recorder;
    bool is_needed = false;

    if (recorder->records_were_lost)
        recorder->last_loss_ns = horizon_ns;
    array_for_each(process, &recorder->processes) {
        if (!(*process)->end_noticed_ns)
            check_still_followed(*process, horizon_ns);
    }
    if (!scan->is_in_round && horizon_ns >= scan->due_ns)
        begin_round(scan);
    if (scan->is_in_round)
        continue_round(scan, horizon_ns);
    array_for_each(process, &recorder->processes) {
        if ((*process)->undescribed)
            describe_process(*process);
        is_needed |= !(*process)->followed;
    }
    if (scan->is_in_round)
        recorder_drain_within(recorder, RECORDER_GLANCE_NS);
    else if (is_needed)
        recorder_drain_within(recorder,
                              MAX(subtract_capped(scan->due_ns, horizon_ns), RECORDER_GLANCE_NS));
}

const struct source_type scan_source = {
    .start = scan_start,
    .drain = scan_drain,
    .stop = free,
};
