/*
 * What the kernel has accounted to each process: CPU time, memory, and the time in the kernel
 * that a user without privileges gets no samples of.
 */
#include "daemon/job/merge.h"
#include "daemon/recorder.h"
#include "shared/util/memory.h"
#include "shared/util/number.h"

#define INTERVAL_MIN_NS (20 * NS_PER_MS)
#define INTERVAL_MAX_NS (200 * NS_PER_MS)
#define INTERVAL_PER_PROCESS_NS (4 * NS_PER_MS)
/* Looking at a thread takes about a hundredth of this. */
#define INTERVAL_PER_THREAD_NS (2 * NS_PER_MS)

struct usage {
    struct recorder *recorder;
    uint64_t due_ns;
};

static void *usage_start(struct recorder *recorder)
{
    struct usage *usage = memory_new(1, sizeof(*usage));

    usage->recorder = recorder;
    return usage;
}

static void credit(struct thread *thread, uint64_t system_ns, uint64_t now_ns)
{
    if (!system_ns)
        return;
    merge_add_kernel_time(thread, now_ns, system_ns);
    thread->system_ns += system_ns;
    thread->process->system_ns += system_ns;
}

static void account_kernel_time(struct process *process, uint64_t now_ns)
{
    struct task_status whole;
    struct task_status own;

    if (procfs_read_status(process->pid, 0, &whole) < 0)
        return;
    whole.system_ns = subtract_capped(whole.system_ns, process->earlier_system_ns);
    if (whole.system_ns <= process->system_ns)
        return;
    if (process->row->thread_count == 1) {
        credit(process->main_thread, whole.system_ns - process->system_ns, now_ns);
        return;
    }
    array_for_each(item, &process->threads) {
        struct thread *thread = *item;

        if (thread->tid && procfs_read_status(process->pid, thread->tid, &own) == 0 &&
            own.system_ns > thread->system_ns)
            credit(thread, own.system_ns - thread->system_ns, now_ns);
    }
    /* What is left belongs to threads that ended between two looks. */
    if (process->end_noticed_ns && whole.system_ns > process->system_ns)
        credit(tasks_shared_thread(process), whole.system_ns - process->system_ns, now_ns);
}

static uint64_t read_cpu_ns(pid_t pid)
{
    clockid_t clock;

    return clock_getcpuclockid(pid, &clock) == 0 ? clock_read_ns(clock) : 0;
}

/* An agent's totals reach back to the process's start, and so then does its CPU time. */
static void usage_join(UNUSED void *state, struct process *process)
{
    struct task_status status;

    if (!process->was_running)
        return;
    if (process->row->start_ns >= process->recorder->node->attached_ns)
        process->earlier_cpu_ns = read_cpu_ns(process->pid);
    if (procfs_read_status(process->pid, 0, &status) == 0)
        process->earlier_system_ns = status.system_ns;
    array_for_each(thread, &process->threads) {
        if (procfs_read_status(process->pid, (*thread)->tid, &status) < 0)
            continue;
        (*thread)->system_ns = status.system_ns;
        (*thread)->earlier_user_ns = status.user_ns;
    }
}

static void read_cpu_time(struct process *process, uint64_t now_ns)
{
    const struct recorder *recorder = process->recorder;
    uint64_t cpu_ns = read_cpu_ns(process->pid);

    process->cpu_is_final = cpu_ns && process->end_noticed_ns;
    if (cpu_ns)
        process->cpu_read_ns = now_ns;
    cpu_ns = subtract_capped(cpu_ns, process->earlier_cpu_ns);
    if (cpu_ns <= process->row->cpu_ns)
        return;
    process->row->cpu_ns = cpu_ns;
    ledger_touch(process->row);
    if (!recorder->kernel_is_sampled &&
        recorder->source_rows[SOURCE_SAMPLE]->state != PERFD__V1__SOURCE__STATE__OFF)
        account_kernel_time(process, now_ns);
}

static void usage_drain(void *state, uint64_t horizon_ns)
{
    struct usage *usage = state;
    struct recorder *recorder = usage->recorder;
    uint64_t age_ns = horizon_ns - recorder->options->start_ns;
    uint64_t interval_ns = MIN(MAX(age_ns / 8, INTERVAL_MIN_NS), INTERVAL_MAX_NS);
    uint64_t earned_ns = 0;

    if (horizon_ns < usage->due_ns)
        return;
    array_for_each(process, &recorder->processes) {
        if (!(*process)->end_noticed_ns)
            read_cpu_time(*process, horizon_ns);
        earned_ns += INTERVAL_PER_PROCESS_NS;
        if (!recorder->kernel_is_sampled)
            earned_ns += (*process)->threads.count * INTERVAL_PER_THREAD_NS;
    }
    usage->due_ns = horizon_ns + MAX(interval_ns, earned_ns);
}

static void usage_snapshot(void *state)
{
    struct usage *usage = state;

    array_for_each(process, &usage->recorder->processes) {
        Perfd__V1__Process *row = (*process)->row;
        char *status = procfs_read((*process)->pid, 0, "status", NULL);
        uint64_t bytes = procfs_find_number(status, "VmHWM:") * KIB;

        (*process)->rss_bytes = procfs_find_number(status, "VmRSS:") * KIB;
        free(status);
        if (bytes > row->max_rss_bytes && !(*process)->has_lost_pid) {
            row->max_rss_bytes = bytes;
            ledger_touch(row);
        }
    }
}

static void usage_notice_end(UNUSED void *state, struct process *process)
{
    read_cpu_time(process, process->end_noticed_ns);
}

/* If its parent reaped it at once, the samples and switches reach further than the last look. */
static void usage_remove_process(UNUSED void *state, struct process *process)
{
    Perfd__V1__Process *row = process->row;
    uint64_t known_until_ns = MAX(process->cpu_read_ns, row->start_ns) + INTERVAL_MAX_NS;

    if (!process->end_noticed_ns)
        read_cpu_time(process, row->end_ns);
    if (process->cpu_is_final || !process->end_noticed_ns)
        return;
    row->cpu_ns = MAX(row->cpu_ns, process->sampled_ns + process->system_ns);
    row->cpu_ns = MAX(row->cpu_ns, process->running_ns);
    /* With samples lost since that look, the sum may be far too low, and so is not known. */
    if (process->recorder->last_loss_ns > known_until_ns && row->end_ns > known_until_ns)
        row->cpu_ns = 0;
}

const struct source_type usage_source = {
    .start = usage_start,
    .join = usage_join,
    .drain = usage_drain,
    .snapshot = usage_snapshot,
    .notice_end = usage_notice_end,
    .remove_process = usage_remove_process,
    .stop = free,
};
