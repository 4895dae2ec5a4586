/* Notices the programs that the agent could not enter, and says what that costs and what to do. */
#include <string.h>

#include "daemon/recorder.h"
#include "shared/util/memory.h"

#define PROGRAMS_NAMED_MAX 4
/* By this age a program has been loaded. */
#define LOADED_NS (500 * NS_PER_MS)

struct coverage {
    struct recorder *recorder;
    size_t named_programs;
};

static void *coverage_start(struct recorder *recorder)
{
    struct coverage *coverage = memory_new(1, sizeof(*coverage));

    coverage->recorder = recorder;
    return coverage;
}

/* Returns why the agent is missing, or null if it is there or may yet come. */
static const char *explain(const struct process *process)
{
    const struct address_space *space = &process->space;

    if (process->segment || address_space_has_file(space, "libperfd"))
        return NULL;
    array_for_each(mapping, &space->mappings) {
        if (binary_class(mapping->binary) == BINARY_FOREIGN)
            return "is built for another word size or processor, so it has samples with no "
                   "callers, and no regions or MPI calls";
    }
    /* The loader maps what is preloaded before the C library. */
    if (address_space_has_file(space, "libc.so") || address_space_has_file(space, "libc-") ||
        address_space_has_file(space, "ld-musl"))
        return "ran without perfd's agent, so it has samples only; for its regions and MPI calls, "
               "pass LD_PRELOAD and " AGENT_SETTINGS_VARIABLE " on to it, and in a container make "
               "perfd's libraries visible under the same path";
    if (address_space_has_file(space, "ld-"))
        return NULL;
    array_for_each(mapping, &space->mappings) {
        if (binary_class(mapping->binary) == BINARY_STATIC)
            return "is statically linked, so it has samples only; link it dynamically for its "
                   "regions and MPI calls";
    }
    return NULL;
}

/* These only lead a rank to its program. A bundle's perfd-run is linked statically. */
static bool comes_before_agent(const struct process *process)
{
    const char *name = process->main_thread->name;

    return strcmp(name, "perfd-run") == 0 ||
           (process->recorder->options->agent_comes_late &&
            (process->row->rank < 0 || strcmp(name, "bash") == 0));
}

static void judge(struct coverage *coverage, struct process *process)
{
    struct recorder *recorder = coverage->recorder;
    size_t note_count = ledger_count(&recorder->ledger, LEDGER_NOTES);
    bool wanted = recorder->options->sources & SOURCES_OF_AGENT;

    if (!wanted || !process->execs || process->coverage_judged || comes_before_agent(process) ||
        coverage->named_programs >= PROGRAMS_NAMED_MAX)
        return;

    const char *reason = explain(process);
    if (reason)
        recorder_note(recorder, NULL, "The program '%s' %s", process->main_thread->name, reason);
    coverage->named_programs += ledger_count(&recorder->ledger, LEDGER_NOTES) - note_count;
    process->coverage_judged = true;
}

static void coverage_snapshot(void *state)
{
    struct coverage *coverage = state;
    struct recorder *recorder = coverage->recorder;

    array_for_each(process, &recorder->processes) {
        if (MAX((*process)->exec_ns, (*process)->row->start_ns) + LOADED_NS <
            recorder->counter_time.ns)
            judge(coverage, *process);
    }
}

static void coverage_end_program(void *state, struct process *process)
{
    judge(state, process);
    process->coverage_judged = false;
}

const struct source_type coverage_source = {
    .start = coverage_start,
    .snapshot = coverage_snapshot,
    .end_program = coverage_end_program,
    .stop = free,
};
