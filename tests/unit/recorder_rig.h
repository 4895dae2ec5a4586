/* A recorder with one process, a sink that keeps nothing, and a clock that can skip ahead. */
#pragma once

#include <event2/event.h>
#include <unistd.h>

#include "daemon/snapshots.h"
#include "tests/unit/unit.h"

static struct daemon_options options;
static struct event_base *events;
static struct recorder *recorder;
static struct process *process;
static struct snapshots snapshots;
static uint64_t skipped_s;

/* The linker sends every reading of a clock here, so that a test can skip ahead. */
int read_real_clock(clockid_t clock, struct timespec *now) __asm__("__real_clock_gettime");
int read_skipping_clock(clockid_t clock, struct timespec *now) __asm__("__wrap_clock_gettime");

int read_skipping_clock(clockid_t clock, struct timespec *now)
{
    int result = read_real_clock(clock, now);

    now->tv_sec += (time_t)skipped_s;
    return result;
}

static inline int discard_frame(UNUSED struct sink *sink, UNUSED const struct sink_frame *frame,
                                UNUSED struct error *trouble)
{
    return 0;
}

static inline void keep_sink(UNUSED struct sink *sink)
{
}

static inline void start_recorder(bool timeline, uint64_t max_bytes)
{
    static const struct sink_type discarder = {.write = discard_frame, .close = keep_sink};
    static struct sink sink = {&discarder};

    skipped_s = 0;
    options = (struct daemon_options){
        .job_key = "test",
        .start_ns = clock_now_ns(),
        .sources = 1U << SOURCE_REGIONS,
        .timeline = timeline,
        .max_bytes = max_bytes,
    };
    events = event_base_new();
    recorder = recorder_create(&options, events, &sink);
    process = tasks_add_process(recorder, getpid(), NULL, options.start_ns);
    process->followed = true;
    snapshots_init(&snapshots, recorder);
}

static inline int end_recorder(UNUSED void **state)
{
    recorder_destroy(recorder);
    event_base_free(events);
    return 0;
}

static inline void drain_after(uint64_t time_ns)
{
    skipped_s += time_ns / NS_PER_S;
    recorder_take_horizon(recorder);
    recorder_drain(recorder);
}
