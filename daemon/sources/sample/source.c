/* The source of samples: perf_event where it works, and else ptrace. */
#include "daemon/sources/sample/look.h"
#include "daemon/sources/sample/perf.h"
#include "daemon/sources/sample/stop.h"
#include "daemon/sources/sample/tracer.h"
#include "daemon/sources/watch/watch.h"
#include "shared/util/memory.h"

struct samples {
    struct sampler sampler;
    bool wanted;
    struct perf *perf;
    bool perf_has_worked;
    struct tracer *tracer;
};

/* Turns why perf_event failed into the whole story, given how ptrace fared. */
static enum source_state explain_fallback(int ptrace_result, const struct error *ptrace_reason,
                                          struct error *reason)
{
    struct error cause = *reason;

    if (ptrace_result < 0) {
        error_set(reason, 0, "%s; %s", cause.text, ptrace_reason->text);
        return SOURCE_OFF;
    }
    error_set(reason, 0, "%s; using slower samples through ptrace", cause.text);
    return SOURCE_FALLBACK;
}

enum source_state daemon_probe_sampling(struct error *reason)
{
    struct error ptrace_reason;

    if (watch_probe(reason) == 0)
        return SOURCE_ON;
    return explain_fallback(stop_probe(&ptrace_reason), &ptrace_reason, reason);
}

static void fall_back(struct samples *samples, struct error *reason)
{
    struct recorder *recorder = samples->sampler.recorder;
    struct error ptrace_reason;

    if (!samples->wanted)
        return;

    int result = tracer_create(&samples->sampler, &samples->tracer, &ptrace_reason);
    enum source_state state = explain_fallback(result, &ptrace_reason, reason);
    recorder->kernel_is_sampled = false;
    recorder->samples_are_traced = result == 0;
    recorder_set_source(recorder, SOURCE_SAMPLE, state, reason->text);
    if (state == SOURCE_OFF) {
        char *warning = text_format("no samples: %s", reason->text);

        recorder_warn(recorder, warning);
        free(warning);
    }
}

static void *sample_start(struct recorder *recorder)
{
    struct samples *samples = memory_new(1, sizeof(*samples));
    struct error reason;

    samples->sampler.recorder = recorder;
    samples->sampler.unwinder = unwinder_create();
    samples->sampler.jit = jit_create(recorder);
    samples->wanted = recorder->options->sources & 1U << SOURCE_SAMPLE;
    if (perf_create(&samples->sampler, &samples->perf, &reason) < 0)
        fall_back(samples, &reason);
    return samples;
}

static void sample_join(void *state, struct process *process)
{
    struct samples *samples = state;
    struct recorder *recorder = samples->sampler.recorder;
    struct error reason;

    if (!samples->perf)
        return;

    int result = perf_join(samples->perf, process, &reason);
    if (result < 0 && !samples->perf_has_worked) {
        perf_remove_thread(samples->perf, process->main_thread);
        perf_destroy(samples->perf);
        samples->perf = NULL;
        fall_back(samples, &reason);
        return;
    }
    samples->perf_has_worked = true;
    if (!process->followed && samples->wanted)
        recorder_set_source(recorder, SOURCE_SAMPLE, SOURCE_FALLBACK, reason.text);
}

static void sample_drain(void *state, uint64_t horizon_ns)
{
    struct samples *samples = state;

    if (samples->perf)
        perf_drain(samples->perf, horizon_ns);
    if (samples->tracer)
        tracer_drain(samples->tracer);
}

static void sample_glance(void *state)
{
    struct samples *samples = state;

    if (samples->perf && perf_has_news(samples->perf))
        recorder_drain_within(samples->sampler.recorder, 0);
}

static void sample_snapshot(void *state)
{
    struct samples *samples = state;

    if (samples->perf)
        perf_snapshot(samples->perf);
    if (samples->wanted)
        look_at_silent_threads(&samples->sampler);
    jit_snapshot(samples->sampler.jit);
}

static void sample_look(void *state)
{
    look_at_all_threads(&((struct samples *)state)->sampler);
}

static void sample_end_program(void *state, struct process *process)
{
    jit_end_program(((struct samples *)state)->sampler.jit, process);
}

static void sample_remove_thread(void *state, struct thread *thread)
{
    struct samples *samples = state;

    if (samples->perf)
        perf_remove_thread(samples->perf, thread);
}

static void sample_stop(void *state)
{
    struct samples *samples = state;

    if (samples->perf)
        perf_destroy(samples->perf);
    if (samples->tracer)
        tracer_destroy(samples->tracer);
    jit_destroy(samples->sampler.jit);
    unwinder_destroy(samples->sampler.unwinder);
    free(samples);
}

const struct source_type sample_source = {
    .start = sample_start,
    .join = sample_join,
    .drain = sample_drain,
    .glance = sample_glance,
    .snapshot = sample_snapshot,
    .look = sample_look,
    .end_program = sample_end_program,
    .remove_thread = sample_remove_thread,
    .stop = sample_stop,
};
