/* A tap gets the scheduler's events for the job, in one way or another. */
#pragma once

#include "daemon/sources/sched/states.h"

struct tap_type {
    /* Tries whether this user can use it here. If not, says why. */
    int (*probe)(struct error *reason);
    int (*create)(struct recorder *recorder, struct states *states, void **tap,
                  struct error *reason);
    void (*destroy)(void *tap);
    /* The process's threads and children are covered from now on. */
    int (*join)(void *tap, struct process *process, struct error *reason);
    /* Hands events to `states`. Returns whether any may have been lost since the last time. */
    bool (*drain)(void *tap, uint64_t horizon_ns);
    uint64_t (*lost_count)(void *tap);
    void (*remove_thread)(void *tap, struct thread *thread); /* May be null. */
};

/* In a build without libbpf, it only says so. */
extern const struct tap_type bpf_tap;
extern const struct tap_type perf_tap;
