/* What all of libgptl shares: the options, the lock, and the way to fail. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "agent/attributes.h"

/* Wide enough for any MPI's. */
#define GPTL_COMMUNICATOR uintptr_t

#pragma GCC visibility push(default)
#include "agent/gptl/include/gptl.h"
#pragma GCC visibility pop

#include "shared/timing/options.h"

#define NAME_LENGTH_MAX 127

struct prefix {
    size_t length;
    char text[NAME_LENGTH_MAX + 1];
};

struct state {
    _Atomic bool is_initialized;
    _Atomic bool is_disabled;
    uint64_t resets;          /* Each turns all timers off. Finalizing is one too. */
    uint64_t initializations; /* Each may have other counters. */
    pthread_t first_thread;   /* The one that initialized. */
    double call_cost_s;
    struct prefix prefix;
    struct timing_options options;

    /* Guards all that one thread adds and another may read: threads, timers and their sums. */
    _Alignas(64) pthread_mutex_t lock;
};

extern AGENT_HIDDEN struct state gptl;

static inline void state_lock(void)
{
    pthread_mutex_lock(&gptl.lock);
}

static inline void state_unlock(void)
{
    pthread_mutex_unlock(&gptl.lock);
}

static inline bool state_is_timing(void)
{
    return gptl.is_initialized && !gptl.is_disabled;
}

/* Reports an error of a function of gptl.h, and returns -1 or exits. The lock must be free. */
int state_fail(const char *function, const char *format, ...) PRINTF_LIKE(2);

/* Fails unless GPTL is initialized. */
int state_require(const char *function);
