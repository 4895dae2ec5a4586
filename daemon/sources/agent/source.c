/* The source of regions and MPI calls: the segments of the job's agents. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/sources/agent/segment.h"
#include "shared/util/file.h"
#include "shared/util/memory.h"
#include "shared/util/number.h"

/* A process that has the agent and has sent no segment is searched at these ages, and between. */
#define SEARCH_DELAY_MIN_NS (20 * NS_PER_MS)
#define SEARCH_DELAY_MAX_NS (2 * NS_PER_S)
#define PATH_SIZE 64

struct agents {
    struct recorder *recorder;
    bool capture_was_seen;
};

static void *agent_start(struct recorder *recorder)
{
    struct agents *agents = memory_new(1, sizeof(*agents));

    agents->recorder = recorder;
    return agents;
}

static void retire(struct agents *agents, struct process *process, uint64_t end_ns)
{
    if (!process->segment)
        return;
    agents->capture_was_seen |=
        process->segment->header->capture_calls >= agents->recorder->options->agent.capture_first;
    segment_reader_destroy(process->segment, end_ns);
    process->segment = NULL;
}

static void note_failure(struct recorder *recorder, int code)
{
    const char *remedy = code == EPROTONOSUPPORT ? "link the program with this version of perfd"
                         : code == EBADMSG       ? "look for a stray write in the program"
                                                 : "raise `ulimit -f`, `-n` or `-v`";

    recorder_note(recorder, NULL,
                  "The regions and MPI calls of a process are missing, since perfd could not share "
                  "memory with it (%s); %s",
                  strerror(code), remedy);
}

/* Takes over the descriptor if it succeeds. */
static int adopt(struct agents *agents, struct process *process, int fd)
{
    struct segment_reader *segment = NULL;
    struct stat status;

    if (process->segment && fstat(fd, &status) == 0 && status.st_ino == process->segment->inode) {
        close(fd);
        return 0;
    }

    int result = segment_reader_create(process, fd, &segment);
    if (result < 0)
        return result;
    /* Only exec gives a process a second one. */
    retire(agents, process, MAX(process->exec_ns, segment->start_ns));
    process->segment = segment;
    return 0;
}

/* One from after the horizon waits, if its process has yet to be reported with its parent. */
static void take_handovers(struct agents *agents, uint64_t horizon_ns)
{
    struct recorder *recorder = agents->recorder;
    size_t kept = 0;

    array_for_each(handover, &recorder->handovers) {
        if (handover->received_ns > horizon_ns && !tasks_find_process(recorder, handover->pid)) {
            recorder->handovers.items[kept++] = *handover;
            continue;
        }

        struct process *process =
            tasks_discover_process(recorder, handover->pid, MIN(handover->received_ns, horizon_ns));
        int result = handover->fd < 0 ? -handover->error : adopt(agents, process, handover->fd);
        if (result < 0)
            note_failure(recorder, -result);
        if (result < 0 && handover->fd >= 0) {
            segment_abandon(handover->fd);
            close(handover->fd);
        }
    }
    recorder->handovers.count = kept;
}

/* An agent in another network namespace, or with its settings cleared, reaches no socket. */
static void search(struct agents *agents, struct process *process)
{
    number_list fds = {0};

    procfs_list(process->pid, "fd", &fds);
    for (size_t i = fds.count; !process->segment && i-- > 0;) {
        char path[PATH_SIZE];
        char target[PATH_SIZE] = "";

        snprintf(path, sizeof(path), "/proc/%d/fd/%d", process->pid, fds.items[i]);
        if (readlink(path, target, sizeof(target) - 1) < 0 ||
            !text_after(target, "/memfd:" SEGMENT_FILE_NAME))
            continue;

        int fd = open(path, O_RDWR | O_CLOEXEC);
        if (fd >= 0 && (file_is_among_last(fd) || adopt(agents, process, fd) < 0))
            close(fd);
    }
    array_finish(&fds);
}

static void search_if_due(struct agents *agents, struct process *process, uint64_t now_ns)
{
    uint64_t age_ns = now_ns - MIN(now_ns, MAX(process->exec_ns, process->row->start_ns));

    if (age_ns < SEARCH_DELAY_MIN_NS ||
        now_ns - process->search_ns < MIN(age_ns / 2, SEARCH_DELAY_MAX_NS))
        return;
    process->search_ns = now_ns;
    if (!process->followed || address_space_has_file(&process->space, "libperfd"))
        search(agents, process);
}

static bool is_wanted(const struct recorder *recorder)
{
    return recorder->options->sources & SOURCES_OF_AGENT;
}

static void agent_join(void *state, struct process *process)
{
    if (process->was_running && is_wanted(process->recorder))
        search(state, process);
    if (process->was_running && process->recorder->options->sources & 1U << SOURCE_HEAP &&
        !(process->segment && process->segment->geometry.heap_places))
        recorder_note(process->recorder, source_name(SOURCE_HEAP),
                      "it cannot be added to a running process; start the job with "
                      "`perfd-run --with heap`");
}

static void agent_drain(void *state, uint64_t horizon_ns)
{
    struct agents *agents = state;
    struct recorder *recorder = agents->recorder;
    uint64_t interval_ns = NS_PER_S;

    take_handovers(agents, horizon_ns);
    array_for_each(item, &recorder->processes) {
        struct process *process = *item;

        if (process->segment && process->exec_ns > process->segment->start_ns)
            retire(agents, process, process->exec_ns);
        if (!process->segment && is_wanted(recorder) && !process->end_noticed_ns)
            search_if_due(agents, process, horizon_ns);
        if (process->segment) {
            uint64_t wish_ns = segment_reader_drain(process->segment);

            interval_ns = MIN(interval_ns, wish_ns);
        } else {
            pauses_follow_window(process, horizon_ns);
        }
    }
    /* The time that this drain took counts. */
    recorder_drain_within(recorder, subtract_capped(interval_ns, clock_now_ns() - horizon_ns));
}

static void agent_glance(void *state)
{
    struct recorder *recorder = ((struct agents *)state)->recorder;

    array_for_each(process, &recorder->processes) {
        if ((*process)->segment && segment_reader_is_pressing((*process)->segment))
            recorder_drain_within(recorder, 0);
    }
}

static void agent_snapshot(void *state)
{
    struct agents *agents = state;
    struct recorder *recorder = agents->recorder;
    const struct agent_settings *settings = &recorder->options->agent;

    array_for_each(process, &recorder->processes) {
        if ((*process)->segment)
            segment_reader_snapshot((*process)->segment);
    }
    if (recorder->job_has_ended && settings->capture_first && !agents->capture_was_seen)
        recorder_note(recorder, source_name(SOURCE_REGIONS),
                      "nothing was recorded, since no process made call %ju of the region '%s'; "
                      "check --capture",
                      (uintmax_t)settings->capture_first, settings->capture_region);
}

static void agent_remove_process(void *state, struct process *process)
{
    retire(state, process, process->row->end_ns);
}

const struct source_type agent_source = {
    .start = agent_start,
    .join = agent_join,
    .drain = agent_drain,
    .glance = agent_glance,
    .snapshot = agent_snapshot,
    .remove_process = agent_remove_process,
    .stop = free,
};
