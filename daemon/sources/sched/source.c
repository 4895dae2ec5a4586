/* The source of scheduler data: eBPF where it is allowed, and else perf_event's switch records. */
#include <string.h>
#include <unistd.h>

#include "daemon/job/spells.h"
#include "daemon/sources/sched/tap.h"
#include "shared/util/file.h"
#include "shared/util/memory.h"

#define FALLBACK_TEXT                                                                       \
    "%s; perf_event's switch records cannot name who took a CPU, and count a wait for one " \
    "after a sleep as blocked"

struct sched {
    struct recorder *recorder;
    struct states *states;
    const struct tap_type *type;
    void *tap; /* Null while the source is off. */
    bool has_joined;
    double idle_start_s;
};

/* Turns why eBPF failed into the whole story, given how perf_event fared. */
static enum source_state explain_fallback(int perf_result, const struct error *perf_reason,
                                          struct error *reason)
{
    struct error cause = *reason;

    if (perf_result < 0) {
        error_set(reason, 0, "%s, and %s", cause.text, perf_reason->text);
        return SOURCE_OFF;
    }
    error_set(reason, 0, FALLBACK_TEXT, cause.text);
    return SOURCE_FALLBACK;
}

enum source_state daemon_probe_sched(struct error *reason)
{
    struct error perf_reason;

    if (bpf_tap.probe(reason) == 0)
        return SOURCE_ON;
    return explain_fallback(perf_tap.probe(&perf_reason), &perf_reason, reason);
}

static int open_tap(struct sched *sched, const struct tap_type *type, struct error *reason)
{
    int result = type->probe(reason);

    sched->type = type;
    return result < 0 ? result : type->create(sched->recorder, sched->states, &sched->tap, reason);
}

/* Of all CPUs since the boot, or a negative number. */
static double read_idle_s(void)
{
    char *text = file_read("/proc/uptime", KIB, NULL);
    const char *second = text ? strchr(text, ' ') : NULL;
    double idle_s = second ? strtod(second, NULL) : -1;

    free(text);
    return idle_s;
}

static void *sched_start(struct recorder *recorder)
{
    struct sched *sched = memory_new(1, sizeof(*sched));
    struct error reason;
    struct error perf_reason;

    *sched = (struct sched){recorder, states_create(recorder), .tap = NULL};
    if (!(recorder->options->sources & 1U << SOURCE_SCHED))
        return sched;
    if (open_tap(sched, &bpf_tap, &reason) < 0) {
        int result = open_tap(sched, &perf_tap, &perf_reason);
        enum source_state state = explain_fallback(result, &perf_reason, &reason);

        recorder_set_source(recorder, SOURCE_SCHED, state, reason.text);
    }
    sched->idle_start_s = read_idle_s();
    if (sched->idle_start_s >= 0)
        recorder->node->cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
    return sched;
}

static void sched_join(void *state, struct process *process)
{
    struct sched *sched = state;
    struct error reason;

    if (!sched->tap)
        return;
    if (sched->type->join(sched->tap, process, &reason) == 0) {
        array_for_each(thread, &process->threads) {
            if (*thread == process->main_thread || (process->followed && (*thread)->tid))
                states_watch(*thread, (*thread)->start_ns);
        }
        sched->has_joined = true;
    } else if (sched->has_joined) {
        recorder_note(sched->recorder, source_name(SOURCE_SCHED), "some processes are missing: %s",
                      reason.text);
    } else {
        sched->type->destroy(sched->tap);
        sched->tap = NULL;
        recorder_set_source(sched->recorder, SOURCE_SCHED, SOURCE_OFF, reason.text);
    }
}

static void sched_drain(void *state, uint64_t horizon_ns)
{
    struct sched *sched = state;

    if (!sched->tap)
        return;
    if (sched->type->drain(sched->tap, horizon_ns))
        states_reset(sched->states, horizon_ns);
    else
        states_advance(sched->states, horizon_ns);
}

static void sched_snapshot(void *state)
{
    struct sched *sched = state;
    struct recorder *recorder = sched->recorder;
    Perfd__V1__Source *row = recorder->source_rows[SOURCE_SCHED];

    if (!sched->tap)
        return;
    spells_flush(recorder);
    row->kept = states_switch_count(sched->states);
    row->lost = sched->type->lost_count(sched->tap);
    ledger_touch(row);

    double idle_s = read_idle_s() - sched->idle_start_s;
    if (idle_s > 0)
        recorder->node->idle_ns = (uint64_t)(idle_s * NS_PER_S);
}

static void sched_remove_thread(void *state, struct thread *thread)
{
    struct sched *sched = state;

    if (sched->tap && sched->type->remove_thread)
        sched->type->remove_thread(sched->tap, thread);
    states_release(sched->states, thread, thread->end_ns ?: thread->process->row->end_ns);
}

static void sched_stop(void *state)
{
    struct sched *sched = state;

    if (sched->tap)
        sched->type->destroy(sched->tap);
    states_destroy(sched->states);
    free(sched);
}

const struct source_type sched_source = {
    .start = sched_start,
    .join = sched_join,
    .drain = sched_drain,
    .snapshot = sched_snapshot,
    .remove_thread = sched_remove_thread,
    .stop = sched_stop,
};
