/*
 * A stand-in for a GPU: a driver, a CUPTI, a job that follows a script, and a second profiler.
 * This is what passes between them. tests/system/harness/gpu.py builds them and explains the
 * script.
 */
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>
#include <cupti_version.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* What the CUPTI that has attached itself to the driver offers. Times are on CLOCK_MONOTONIC. */
struct double_tracer {
    uint64_t (*read_clock)(void);
    uint64_t (*to_timestamp)(uint64_t time_ns);
    uint32_t (*thread_id)(void);
    /* The record is incomplete until `ready_ns`. */
    void (*add)(const void *record, size_t size, uint64_t ready_ns);
    void (*call_back)(CUpti_CallbackId driver_call);
    void (*drop)(size_t records);
    /* Waits until a flush finds that the earlier ones have left nothing. */
    void (*settle)(void);
    void (*describe)(void);
};

/* In the driver, which serves one CUPTI at a time. */
extern const struct double_tracer *double_tracer;

static inline uint64_t double_now_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline long double_setting(const char *variable, long usual)
{
    const char *value = getenv(variable);

    return value ? strtol(value, NULL, 10) : usual;
}

static inline void double_require(bool holds, const char *rule)
{
    if (!holds) {
        fprintf(stderr, "double: %s\n", rule);
        abort();
    }
}
