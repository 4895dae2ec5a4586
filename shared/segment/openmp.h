/* What the OpenMP module, the daemon and the reports agree on. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* The key of the fact that names the runtime, and how its value starts if that has no OMPT. */
#define OPENMP_FACT "openmp"
#define OPENMP_GOMP "libgomp"

enum openmp_construct {
    OPENMP_PARALLEL,
    OPENMP_FOR,
    OPENMP_SECTIONS,
    OPENMP_SINGLE,
    OPENMP_TASK,
    /* The barriers at the ends of the first four, in their order. */
    OPENMP_PARALLEL_WAIT,
    OPENMP_FOR_WAIT,
    OPENMP_SECTIONS_WAIT,
    OPENMP_SINGLE_WAIT,
    OPENMP_BARRIER_WAIT,
    OPENMP_TASKWAIT,
    OPENMP_TASKGROUP_WAIT,
    OPENMP_CRITICAL_WAIT,
    OPENMP_LOCK_WAIT,
    OPENMP_ORDERED_WAIT,
    OPENMP_ATOMIC_WAIT,
    OPENMP_CONSTRUCT_COUNT,
};

static inline const char *openmp_construct_text(enum openmp_construct construct)
{
    static const char *const texts[OPENMP_CONSTRUCT_COUNT] = {
        "parallel",      "for",           "sections",     "single",
        "task",          "parallel wait", "for wait",     "sections wait",
        "single wait",   "barrier wait",  "taskwait",     "taskgroup wait",
        "critical wait", "lock wait",     "ordered wait", "atomic wait",
    };

    return texts[construct];
}

/*
 * When a parallel region ended. A worker learns of that only when the next one starts, if ever, so
 * the team's first thread writes it to the worker's slot. It is the end of the worker's open
 * OpenMP calls, for the daemon at once and for the worker when it goes on.
 */
struct openmp_end {
    _Atomic uint64_t ticks; /* 0 for none. Written last. */
    _Atomic uint64_t pause_state;
};
