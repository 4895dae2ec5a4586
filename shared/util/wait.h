/* Nanoseconds as the C library takes them, and waits for a condition that have a deadline. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/time.h>
#include <time.h>

#include "shared/util/macros.h"

static inline struct timespec wait_timespec(uint64_t time_ns)
{
    return (struct timespec){(time_t)(time_ns / NS_PER_S), (long)(time_ns % NS_PER_S)};
}

static inline struct timeval wait_timeval(uint64_t time_ns)
{
    return (struct timeval){(time_t)(time_ns / NS_PER_S),
                            (suseconds_t)(time_ns % NS_PER_S / NS_PER_US)};
}

/* Its deadlines are on CLOCK_MONOTONIC. */
static inline void wait_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

/* Returns false once the deadline has passed. */
static inline bool wait_until(pthread_cond_t *condition, pthread_mutex_t *lock,
                              uint64_t deadline_ns)
{
    struct timespec deadline = wait_timespec(deadline_ns);

    return pthread_cond_timedwait(condition, lock, &deadline) == 0;
}
