/* The source of --probe: gives each process of the job the probes for the files that it maps. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "daemon/sources/probe/code.h"
#include "daemon/sources/probe/harvest.h"
#include "daemon/symbols/binary_private.h"
#include "shared/util/memory.h"

/* From here on, they have taken a noticeable time. */
#define COSTLY_CALLS 20000

struct probes {
    struct recorder *recorder;
    struct uprobes *uprobes;
    struct planner planner;
    struct harvest harvest;
    bool has_told_unmatched;
};

/* Its links outlast an exec, and serve the next program too. */
struct probed_process {
    struct uprobe_links links;
    struct map seen_mappings;
    struct map probed_files;
    const struct binary *late; /* One whose code may have run before it had its probes. */
};

enum source_state daemon_probe_uprobes(struct error *reason)
{
    if (uprobes_check(reason) < 0)
        return SOURCE_OFF;
    if (!code_absence)
        return SOURCE_ON;
    error_set(reason, 0, "%s", code_absence);
    return SOURCE_FALLBACK;
}

static void *probes_start(struct recorder *recorder)
{
    struct error reason;

    if (!(recorder->options->sources & 1U << SOURCE_PROBE))
        return NULL;
    if (!recorder->options->probes.count) {
        recorder_set_source(recorder, SOURCE_PROBE, SOURCE_OFF, "no --probe names a function");
        return NULL;
    }

    struct uprobes *uprobes = uprobes_create(recorder->options, &reason);
    if (!uprobes) {
        recorder_set_source(recorder, SOURCE_PROBE, SOURCE_OFF, reason.text);
        recorder_warn(recorder, reason.text);
        return NULL;
    }
    if (code_absence)
        recorder_set_source(recorder, SOURCE_PROBE, SOURCE_FALLBACK, code_absence);

    struct probes *probes = memory_new(1, sizeof(*probes));
    *probes = (struct probes){recorder, uprobes, .harvest = {recorder, .uprobes = uprobes}};
    planner_init(&probes->planner, recorder);
    return probes;
}

static void note_refusal(struct process *process, const struct probe_point *point, int code)
{
    const Perfd__V1__Site *site = ledger_row(&process->recorder->ledger, LEDGER_SITES, point->site);
    const char *cause =
        code == UPROBE_UNFIT ? "it cannot step over that instruction" : strerror(code);

    recorder_note(process->recorder, source_name(SOURCE_PROBE),
                  "Calls of '%.200s' are not %s, since the kernel refused a probe: %s", site->name,
                  point->roles & PROBE_ENTRY ? "counted" : "all timed", cause);
}

/* A probe belongs to a file, and one binary stands for all files with its content. */
static void probe_file(struct probes *probes, struct process *process, const struct binary *binary,
                       const char *file_path)
{
    probe_point_list *points = planner_plan(&probes->planner, binary);
    struct probed_process *probed = process->probed;
    struct stat status;

    if (!points->count)
        return;

    int own_fd = open(file_path, O_PATH | O_CLOEXEC);
    int fd = own_fd;
    /* The process may have moved on, and offsets that are meant for another file would break it. */
    struct elf_file *file = fd < 0 ? NULL : elf_file_reopen(fd);
    if (!file || !file->build_id.size ||
        !build_id_equal(&file->build_id, &binary->file->build_id) ||
        file->status.st_size != binary->file->status.st_size)
        fd = binary->file->fd;
    elf_file_close(file);

    char *path = text_format("/proc/self/fd/%d", fd);
    if (fstat(fd, &status) == 0 && (fd == own_fd || elf_file_is_intact(binary->file))) {
        const uint64_t key[] = {binary->index, status.st_ino};

        if (!map_put(&probed->probed_files, key, sizeof(key))->number++) {
            uprobes_place(probes->uprobes, process, path, points, &probed->links, note_refusal);
            harvest_add_process(&probes->harvest, process);
            probed->late = binary;
        }
    }
    free(path);
    if (own_fd >= 0)
        close(own_fd);
}

static void probe_process(struct probes *probes, struct process *process)
{
    if (!process->probed) {
        process->probed = memory_new(1, sizeof(*process->probed));
        array_for_each(rule, &probes->planner.rules) {
            if (rule->binary)
                probe_file(probes, process, rule->binary, rule->option->library);
        }
    }
    array_for_each(mapping, &process->space.mappings) {
        const uint64_t key[] = {(uintptr_t)mapping->binary, mapping->start};

        if (!mapping->binary ||
            map_put(&process->probed->seen_mappings, key, sizeof(key))->number++)
            continue;

        char *path = text_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, process->pid,
                                 mapping->start, mapping->end);
        probe_file(probes, process, mapping->binary, path);
        free(path);
    }
}

static void probes_hold(void *state, struct process *process)
{
    address_space_read(&process->space, process->recorder->binaries, process->pid);
    probe_process(state, process);
    process->probed->late = NULL;
}

static void probes_join(void *state, struct process *process)
{
    if (process->was_running)
        address_space_read(&process->space, process->recorder->binaries, process->pid);
    probe_process(state, process);
    process->probed->late = NULL;
}

/* Whoever attaches need not wait for the end to hear of a misspelt name. */
static void warn_of_unmatched(struct probes *probes)
{
    struct error reason;

    probes->has_told_unmatched = true;
    array_for_each(rule, &probes->planner.rules) {
        if (!rule->has_matched) {
            planner_explain(rule, &reason);
            recorder_warn(probes->recorder, reason.text);
        }
    }
}

static void probes_drain(void *state, UNUSED uint64_t horizon_ns)
{
    struct probes *probes = state;

    array_for_each(process, &probes->recorder->processes)
        probe_process(probes, *process);
    if (probes->recorder->node->attached_ns && !probes->has_told_unmatched)
        warn_of_unmatched(probes);
}

static void probes_snapshot(void *state)
{
    struct probes *probes = state;

    Perfd__V1__Source *row = probes->recorder->source_rows[SOURCE_PROBE];
    harvest_read(&probes->harvest, NULL);
    row->kept = probes->harvest.calls;
    row->lost = uprobes_lost_count(probes->uprobes);
    ledger_touch(row);
}

static void probes_conclude(void *state)
{
    struct probes *probes = state;
    bool has_matched = false;
    struct error reason;

    warn_of_unmatched(probes);
    if (!code_absence)
        harvest_note_untimed(&probes->harvest);
    array_for_each(rule, &probes->planner.rules) {
        has_matched |= rule->has_matched;
        if (!rule->has_matched) {
            planner_explain(rule, &reason);
            recorder_note(probes->recorder, source_name(SOURCE_PROBE), "%s", reason.text);
        }
    }
    if (probes->harvest.calls >= COSTLY_CALLS)
        recorder_note(probes->recorder, source_name(SOURCE_PROBE),
                      "Each of %" PRIu64 " probed calls took microseconds from the job, "
                      "outside --budget and the estimated cost; probe fewer short functions",
                      probes->harvest.calls);
    if (has_matched && !probes->harvest.calls)
        recorder_note(probes->recorder, source_name(SOURCE_PROBE),
                      "No probed function was called; a call that was inlined passes no probe");
}

static void probes_remove_thread(void *state, struct thread *thread)
{
    struct probes *probes = state;

    harvest_end_thread(&probes->harvest, thread);
}

static void note_limits(const struct process *process)
{
    struct recorder *recorder = process->recorder;
    const struct agent_settings *agent = &recorder->options->agent;
    const struct binary *late = process->probed->late;
    const char *source = source_name(SOURCE_PROBE);

    if (late && recorder->node->attached_ns && !process->was_running)
        recorder_note(recorder, source,
                      "'%s' started after perfd had attached, so its first calls may be missing; "
                      "under perfd-run, a process waits for its probes",
                      process->main_thread->name);
    else if (late)
        recorder_note(recorder, source,
                      "'%s' was running before %s had its probes, so its first calls may be "
                      "missing; for a static program or dlopen, give the path: --probe %s:GLOB",
                      process->main_thread->name, basename(late->path), late->path);
    if (agent->flags & AGENT_START_PAUSED ||
        (process->pauses.recent.count && !agent->window_start_ns && !agent->window_end_ns))
        recorder_note(recorder, source,
                      "Probes count during pauses too; only --delay and --duration limit them");
}

static void probes_remove_process(void *state, struct process *process)
{
    struct probes *probes = state;

    /* One that has come and gone between two drains may have had files to probe. */
    probe_process(probes, process);

    struct probed_process *probed = process->probed;
    if (probed->probed_files.count) {
        harvest_read(&probes->harvest, process);
        note_limits(process);
    }
    uprobes_remove(&probed->links);
    map_finish(&probed->seen_mappings);
    map_finish(&probed->probed_files);
    free(probed);
}

static void probes_stop(void *state)
{
    struct probes *probes = state;

    harvest_finish(&probes->harvest);
    planner_finish(&probes->planner);
    uprobes_destroy(probes->uprobes);
    free(probes);
}

const struct source_type probe_source = {
    .start = probes_start,
    .join = probes_join,
    .hold = probes_hold,
    .drain = probes_drain,
    .snapshot = probes_snapshot,
    .conclude = probes_conclude,
    .remove_thread = probes_remove_thread,
    .remove_process = probes_remove_process,
    .stop = probes_stop,
};
