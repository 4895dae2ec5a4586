/* Finds a running job's processes and threads in /proc. */
#include "daemon/attach/adopt.h"

#include <errno.h>
#include <unistd.h>

#include "daemon/attach/refusal.h"
#include "daemon/job/describe.h"
#include "shared/util/number.h"

/* perfd may have been started from the shell that it is attached to. */
static bool is_recordable(pid_t pid)
{
    struct task_status status;

    return pid != getpid() && procfs_read_status(pid, 0, &status) == 0 &&
           !task_status_has_ended(&status);
}

static void add_threads(struct process *process, uint64_t now_ns)
{
    number_list tids = {0};
    struct task_status status;

    procfs_list(process->pid, "task", &tids);
    array_for_each(tid, &tids) {
        if (procfs_read_status(process->pid, *tid, &status) < 0)
            continue;

        struct thread *thread = tasks_thread(process, *tid, now_ns);
        tasks_name_thread(thread, status.name);
        if (status.state == 'Z')
            tasks_end_thread(thread, now_ns);
    }
    array_finish(&tids);
}

static bool descends_from_any(pid_t pid, const number_list *roots)
{
    struct task_status status = {.parent = pid};

    while (status.parent > 0 && procfs_read_status(status.parent, 0, &status) == 0) {
        array_for_each(root, roots) {
            if (*root == status.parent)
                return true;
        }
    }
    return false;
}

void adopt_list_trees(const number_list *roots, number_list *pids)
{
    number_list found = {0};
    number_list tids = {0};
    struct map seen = {0};

    array_for_each(root, roots) {
        if (!descends_from_any(*root, roots))
            array_append(&found, *root);
    }
    for (size_t i = 0; i < found.count; i++) {
        pid_t pid = found.items[i];

        if (map_put(&seen, &pid, sizeof(pid))->number++ || !is_recordable(pid))
            continue;
        array_append(pids, pid);
        tids.count = 0;
        procfs_list(pid, "task", &tids);
        array_for_each(tid, &tids)
            procfs_list_children(pid, *tid, &found);
    }
    array_finish(&found);
    array_finish(&tids);
    map_finish(&seen);
}

void adopt_trees(struct recorder *recorder, const number_list *roots)
{
    uint64_t now_ns = clock_now_ns();
    number_list pids = {0};

    recorder->node->attached_ns = recorder->options->start_ns;
    adopt_list_trees(roots, &pids);
    array_for_each(pid, &pids) {
        struct process *process = tasks_expect_process(recorder, *pid, now_ns);

        process->was_running = true;
        process->execs = 0;
        describe_process(process);
        add_threads(process, now_ns);
    }
    array_finish(&pids);

    array_for_each(process, &recorder->processes) {
        SOURCES_EACH(recorder, join, *process);
        /* Only now, since perf_event reports what is mapped from here on. */
        address_space_read(&(*process)->space, recorder->binaries, (*process)->pid);
    }
    recorder->snapshot_is_wanted = true;
}

static const char *explain_no_agent(const struct recorder *recorder, enum source_id id)
{
    if (id != SOURCE_MPI)
        return "the job was started without perfd";
    if (recorder->options->injects)
        return "no process has an MPI library for --inject to measure; one that is linked "
               "statically cannot be";
    return "the job was started without perfd; `perfd attach --inject` gives its MPI calls";
}

int adopt_check_sources(struct recorder *recorder, uint32_t required, struct error *error)
{
    const Perfd__V1__Source *samples = recorder->source_rows[SOURCE_SAMPLE];
    bool has_agent = false;
    struct error refusal;

    if (recorder->processes.count == 0)
        return error_set(error, ESRCH, "the processes ended before perfd had attached");
    array_for_each(process, &recorder->processes) {
        has_agent |= (*process)->segment != NULL;
        if (recorder->samples_are_traced && refusal_check_ptrace((*process)->pid, &refusal) < 0)
            return error_set(error, EPERM, "perf_event is not available, and %s", refusal.text);
    }
    if (!has_agent && samples->state == PERFD__V1__SOURCE__STATE__OFF && *samples->reason)
        return error_set(error, ENOTSUP, "cannot sample the job: %s", samples->reason);
    for (enum source_id id = SOURCE_REGIONS; id <= SOURCE_MPI && !has_agent; id++) {
        if (recorder->options->sources & 1U << id)
            recorder_set_source(recorder, id, SOURCE_OFF, explain_no_agent(recorder, id));
    }
    if (recorder->options->sources & 1U << SOURCE_IO && !has_agent)
        recorder_set_source(recorder, SOURCE_IO, SOURCE_OFF,
                            "it cannot be added to a running job; start the job under "
                            "`perfd-run --with io`");
    recorder->source_rows[SOURCE_REGIONS]->unremarkable = !has_agent;
    recorder->source_rows[SOURCE_MPI]->unremarkable =
        !has_agent && !recorder->node->world_size && !recorder->options->injects;
    for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
        const Perfd__V1__Source *row = recorder->source_rows[id];

        if (required & 1U << id && row->state == PERFD__V1__SOURCE__STATE__OFF)
            return error_set(error, ENOTSUP, "--require %s is not met: %s", row->name, row->reason);
    }
    return 0;
}

bool adopt_has_missed_tasks(const struct process *process)
{
    number_list tids = {0};
    number_list children = {0};
    bool has_missed = false;

    procfs_list(process->pid, "task", &tids);
    array_for_each(tid, &tids) {
        has_missed |= !tasks_find_thread(process, *tid);
        procfs_list_children(process->pid, *tid, &children);
    }
    array_for_each(child, &children)
        has_missed |= !tasks_find_process(process->recorder, *child) && is_recordable(*child);
    array_finish(&tids);
    array_finish(&children);
    return has_missed;
}

static uint64_t read_start_ns(pid_t pid, pid_t tid, uint64_t otherwise_ns)
{
    struct task_status status;

    if (procfs_read_status(pid, tid, &status) < 0)
        return otherwise_ns;

    uint64_t age_ns = subtract_capped(clock_read_ns(CLOCK_BOOTTIME), status.start_ns);
    return MIN(MAX(subtract_capped(clock_now_ns(), age_ns), 1), otherwise_ns);
}

void adopt_backdate(struct process *process)
{
    Perfd__V1__Node *node = process->recorder->node;

    process->row->start_ns = read_start_ns(process->pid, 0, process->row->start_ns);
    ledger_touch(process->row);
    node->start_ns = MIN(node->start_ns, process->row->start_ns);
    array_for_each(item, &process->threads) {
        Perfd__V1__Thread *row = (*item)->row;

        row->start_ns = read_start_ns(process->pid, (*item)->tid, row->start_ns);
        ledger_touch(row);
    }
}
