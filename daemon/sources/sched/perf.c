/*
 * The tap that needs no privileges: perf_event's switch records. They tell of no wake-up, and of no
 * task but the job's. They have buffers of their own, so that a storm of them costs no samples.
 */
#include <string.h>

#include "daemon/sources/sched/tap.h"
#include "daemon/sources/watch/watch.h"
#include "shared/util/memory.h"

#define SPARE_DESCRIPTORS_MIN 32

struct switch_record {
    struct perf_event_header header;
    struct sched_task task;
    uint64_t time_ns;
    uint32_t cpu;
};

struct switches {
    struct recorder *recorder;
    struct states *states;
    struct watch *watch;
};

static struct perf_event_attr switch_event(void)
{
    struct perf_event_attr attributes = watch_idle_event();

    attributes.context_switch = 1;
    attributes.sample_type |= PERF_SAMPLE_CPU;
    return attributes;
}

static void take(void *context, const struct perf_event_header *header,
                 UNUSED const struct perf_buffer *buffer, uint64_t time_ns)
{
    const struct switches *switches = context;
    const struct switch_record *record = (const struct switch_record *)header;
    struct sched_event event = {time_ns, (uint16_t)record->cpu, .flags = SCHED_OTHER_IS_UNKNOWN};

    /* A task that has been reaped no longer has a number. */
    if (header->type != PERF_RECORD_SWITCH || record->task.tid <= 0)
        return;
    if (!(header->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        event.entering = record->task;
    } else {
        event.leaving = record->task;
        event.flags |= header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? 0 : SCHED_BLOCKS;
    }
    states_take(switches->states, &event);
}

static void opened_late(void *context, struct thread *thread, int result)
{
    const struct switches *switches = context;

    if (result == 0) {
        states_watch(thread, clock_now_ns());
        return;
    }
    if (result == -ESRCH)
        return;
    states_release(switches->states, thread, 0);
    recorder_note(switches->recorder, source_name(SOURCE_SCHED), "some threads are missing: %s",
                  result == -ENOBUFS ? "raise `ulimit -l`" : strerror(-result));
}

static int perf_create(struct recorder *recorder, struct states *states, void **tap,
                       UNUSED struct error *reason)
{
    struct switches *switches = *tap = memory_new(1, sizeof(*switches));

    *switches = (struct switches){recorder, states, NULL};
    switches->watch = watch_create(
        recorder, &(struct watch_plan){
                      .model = switch_event(),
                      .cpu_bytes_max = 256 * KIB,
                      .cpu_bytes_usual = 64 * KIB,
                      .thread_bytes = 64 * KIB,
                      .spare_descriptors = MAX(getdtablesize() / 4, SPARE_DESCRIPTORS_MIN),
                      .context = switches,
                      .opened_late = opened_late,
                      .take = take,
                  });
    return 0;
}

static void perf_destroy(void *tap)
{
    watch_destroy(((struct switches *)tap)->watch);
    free(tap);
}

static int perf_join(void *tap, struct process *process, struct error *reason)
{
    struct switches *switches = tap;
    int result = process->followed ? watch_each_cpu(switches->watch, process, false)
                                   : watch_thread(switches->watch, process->main_thread, false);

    return result < 0 ? watch_explain(result, reason) : 0;
}

static bool perf_drain(void *tap, uint64_t horizon_ns)
{
    struct switches *switches = tap;
    bool has_lost = watch_drain(switches->watch, horizon_ns);

    watch_follow_threads(switches->watch);
    return has_lost;
}

static uint64_t perf_lost_count(void *tap)
{
    return watch_lost_count(((struct switches *)tap)->watch, true);
}

static void perf_remove_thread(void *tap, struct thread *thread)
{
    watch_remove_thread(((struct switches *)tap)->watch, thread);
}

const struct tap_type perf_tap = {
    .probe = watch_probe,
    .create = perf_create,
    .destroy = perf_destroy,
    .join = perf_join,
    .drain = perf_drain,
    .lost_count = perf_lost_count,
    .remove_thread = perf_remove_thread,
};
