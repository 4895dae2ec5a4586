/*
 * Starting and stopping a timer. The short way needs no lookup: it takes the handle, or guesses
 * that the program does what it did last time, and then only compares the name.
 */
#pragma once

#include <string.h>

#include "agent/gptl/threads.h"

#define CALLS_INLINE static inline __attribute__((always_inline))
#define ANY_LENGTH SIZE_MAX /* The name ends with a null byte. */

/* The long way, for every case. `handle` may be null. */
int calls_start(const char *name, size_t length, void **handle);
int calls_stop(const char *name, size_t length, void **handle);

/* For timers of libgptl's own, which take no prefix. The stop adds the bytes. */
void calls_start_own(const char *name, bool is_mpi_call);
void calls_stop_own(const char *name, bool is_mpi_call, uint64_t bytes);

CALLS_INLINE void calls_push(struct timer_thread *thread, struct timer *timer)
{
    timer->below = thread->top;
    timer->open++;
    *timer->parent_count += 1;
    thread->top = timer;
    thread->guess = &timer->after_start;
    thread->room--;
    tally_span_begin(timer->span, perfd_timers_enter(&timer->trail));
}

/* `above` is what points to it. */
CALLS_INLINE void calls_pop(struct timer_thread *thread, struct timer *timer, struct timer **above)
{
    *above = timer->below;
    timer->open = 0;
    thread->guess = &timer->after_stop;
    thread->room++;
    tally_span_end(timer->span, perfd_timers_leave(&timer->trail));
}

CALLS_INLINE bool calls_is_fast(const struct timer_thread *thread)
{
    return LIKELY(thread->fast_epoch == atomic_load_explicit(&gptl.epoch, memory_order_relaxed)) &&
           !threads_is_renumbered(thread);
}

CALLS_INLINE bool calls_is_named(const struct timer *timer, const char *name, size_t length)
{
    if (__builtin_constant_p(length) && length == ANY_LENGTH)
        return LIKELY(name) && strcmp(timer->name, name) == 0;
    return LIKELY(name) && timer->length == length && memcmp(timer->name, name, length) == 0;
}

CALLS_INLINE bool calls_can_push(const struct timer_thread *thread, const struct timer *timer)
{
    return LIKELY(timer->scope == thread->scope) && LIKELY(timer->parent == thread->top) &&
           LIKELY(!timer->open) && LIKELY(thread->room > 0);
}

CALLS_INLINE bool calls_can_pop(const struct timer_thread *thread, const struct timer *timer)
{
    return LIKELY(timer->scope == thread->scope) && LIKELY(timer->open == 1);
}

CALLS_INLINE int calls_start_by_name(const char *name, size_t length)
{
    struct timer_thread *thread = threads_self;

    if (UNLIKELY(!calls_is_fast(thread)))
        return calls_start(name, length, NULL);

    struct timer *timer = *thread->guess;
    if (!calls_can_push(thread, timer) || UNLIKELY(!calls_is_named(timer, name, length)))
        return calls_start(name, length, NULL);
    calls_push(thread, timer);
    return 0;
}

CALLS_INLINE int calls_stop_by_name(const char *name, size_t length)
{
    struct timer_thread *thread = threads_self;

    if (UNLIKELY(!calls_is_fast(thread)))
        return calls_stop(name, length, NULL);

    struct timer *timer = thread->top;
    if (!calls_can_pop(thread, timer) || UNLIKELY(!calls_is_named(timer, name, length)))
        return calls_stop(name, length, NULL);
    calls_pop(thread, timer, &thread->top);
    return 0;
}

/* These two return false if they have done nothing, so that the name need not be looked at. */
CALLS_INLINE bool calls_start_by_handle(void *const *handle)
{
    struct timer_thread *thread = threads_self;
    /* Pairs with the release in calls.c, for a handle that threads share. */
    struct timer *timer = LIKELY(handle) ? __atomic_load_n(handle, __ATOMIC_ACQUIRE) : NULL;

    if (UNLIKELY(!timer) || UNLIKELY(!calls_is_fast(thread)) || !calls_can_push(thread, timer))
        return false;
    calls_push(thread, timer);
    return true;
}

CALLS_INLINE bool calls_stop_by_handle(void *const *handle)
{
    struct timer_thread *thread = threads_self;
    struct timer *timer = thread->top;

    if (UNLIKELY(!handle) || UNLIKELY(!calls_is_fast(thread)) ||
        UNLIKELY(__atomic_load_n(handle, __ATOMIC_RELAXED) != timer) ||
        !calls_can_pop(thread, timer))
        return false;
    calls_pop(thread, timer, &thread->top);
    return true;
}
