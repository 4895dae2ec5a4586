/* Chooses the event that samples, and how each process gets it. */
#include "daemon/sources/sample/perf.h"

#include <string.h>

#include "daemon/attach/adopt.h"
#include "daemon/sources/perf_event.h"
#include "daemon/sources/sample/records.h"
#include "daemon/sources/watch/watch.h"
#include "shared/util/memory.h"

#define BUFFER_SAMPLES_MIN 4

struct perf {
    struct sampler *sampler;
    struct recorder *recorder;
    struct watch *watch;
    bool takes_samples;
};

/* Keeps each feature that the kernel and this user's privileges allow. */
static struct perf_event_attr choose_model(const struct perf *perf)
{
    struct perf_event_attr model = watch_idle_event();

    model.task = model.comm = model.comm_exec = model.mmap = model.mmap2 = 1;
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID /* Headers from Linux 5.12 on. */
    model.build_id = 1;
    model.build_id = perf_event_try(&model) == 0;
#endif
    if (!perf->takes_samples)
        return model;

    model.config = PERF_COUNT_SW_CPU_CLOCK;
    model.sample_period = NS_PER_S / perf->recorder->options->rate_hz;
    model.sample_type = RECORD_SAMPLE_FIELDS;
    model.sample_regs_user = unwind_perf_register_mask();
    model.sample_stack_user = SAMPLE_STACK_BYTES;
    model.exclude_kernel = 0;
    model.exclude_kernel = perf_event_try(&model) < 0;
    perf->recorder->kernel_is_sampled = !model.exclude_kernel;
    return model;
}

static void fit(void *context, struct perf_event_attr *attributes, size_t buffer_bytes)
{
    const struct perf *perf = context;
    size_t stack_bytes = buffer_bytes / BUFFER_SAMPLES_MIN;

    if (stack_bytes >= attributes->sample_stack_user)
        return;
    attributes->sample_stack_user = (uint32_t)stack_bytes;
    recorder_note(perf->recorder, source_name(SOURCE_SAMPLE),
                  "little memory could be locked, so stacks are cut after %zu KiB; raise "
                  "`ulimit -l`",
                  (size_t)(stack_bytes / KIB));
}

static void opened_late(void *context, struct thread *thread, int result)
{
    const struct perf *perf = context;

    /* What it mapped until now was reported to nobody. */
    thread->process->mapped_ns = 0;
    if (result < 0 && result != -ESRCH && perf->takes_samples)
        recorder_note(perf->recorder, source_name(SOURCE_SAMPLE),
                      "some threads could not be sampled: %s",
                      result == -ENOBUFS ? "raise `ulimit -l`" : strerror(-result));
}

static void take(void *context, const struct perf_event_header *header,
                 const struct perf_buffer *buffer, uint64_t time_ns)
{
    const struct perf *perf = context;

    records_take(perf->sampler, header, time_ns);
    if (!buffer->is_shared || header->type != PERF_RECORD_SAMPLE)
        return;

    /* A process whose start was lost has inherited events, and must not get its own on top. */
    struct process *process = tasks_find_process(perf->recorder, records_sampled_pid(header));
    if (process)
        process->followed = true;
}

int perf_create(struct sampler *sampler, struct perf **created, struct error *reason)
{
    int result = watch_probe(reason);
    if (result < 0)
        return result;

    struct perf *perf = *created = memory_new(1, sizeof(*perf));
    perf->sampler = sampler;
    perf->recorder = sampler->recorder;
    perf->takes_samples = perf->recorder->options->sources & 1U << SOURCE_SAMPLE;
    perf->watch = watch_create(perf->recorder, &(struct watch_plan){
                                                   .model = choose_model(perf),
                                                   .cpu_bytes_max = 2 * MIB,
                                                   .cpu_bytes_usual = 512 * KIB,
                                                   .thread_bytes = 256 * KIB,
                                                   .context = perf,
                                                   .fit = fit,
                                                   .opened_late = opened_late,
                                                   .take = take,
                                               });
    return 0;
}

void perf_destroy(struct perf *perf)
{
    watch_destroy(perf->watch);
    free(perf);
}

int perf_join(struct perf *perf, struct process *process, struct error *reason)
{
    size_t event_count = watch_next_event_count(perf->watch, process);
    bool fits = event_count <= perf->recorder->options->max_perf_events;
    /* As many again may be for switches, and the rest is for segments, binaries and threads. */
    bool has_descriptors =
        event_count + (size_t)sysconf(_SC_NPROCESSORS_CONF) <= (size_t)getdtablesize() / 3;
    bool from_exec = !process->was_running;

    process->followed =
        fits && has_descriptors && watch_each_cpu(perf->watch, process, from_exec) == 0;
    /* Of a task that was born meanwhile, nobody can tell which events it has inherited. */
    bool is_restless = process->followed && process->was_running && adopt_has_missed_tasks(process);
    if (is_restless) {
        watch_undo(perf->watch);
        process->followed = false;
    }

    int result = process->followed ? 0 : watch_thread(perf->watch, process->main_thread, from_exec);
    if (result < 0)
        return watch_explain(result, reason);
    if (!process->followed)
        error_set(reason, E2BIG,
                  "%s, so each thread is sampled only once it has been seen, and short ones may "
                  "be missed",
                  is_restless ? "a process was starting threads or children as perfd attached"
                  : !fits     ? "ranks times CPUs is past --max-perf-events"
                  : !has_descriptors ? "ranks times CPUs is past a third of `ulimit -n`"
                                     : "perf_event could not be opened for each CPU");
    return 0;
}

static void count_lost(struct perf *perf, bool thorough)
{
    Perfd__V1__Source *row = perf->recorder->source_rows[SOURCE_SAMPLE];
    uint64_t count = watch_lost_count(perf->watch, thorough);

    if (count > row->lost && perf->takes_samples) {
        row->lost = count;
        ledger_touch(row);
    }
}

void perf_drain(struct perf *perf, uint64_t horizon_ns)
{
    perf->recorder->records_were_lost |= watch_drain(perf->watch, horizon_ns);
    count_lost(perf, false);
    watch_follow_threads(perf->watch);
}

bool perf_has_news(struct perf *perf)
{
    return watch_has_news(perf->watch);
}

void perf_snapshot(struct perf *perf)
{
    count_lost(perf, true);
}

void perf_remove_thread(struct perf *perf, struct thread *thread)
{
    watch_remove_thread(perf->watch, thread);
}
