/* Starting and stopping a timer in every case. agent/gptl/hot.c has the short way. */
#pragma once

#include "agent/gptl/threads.h"

#define ANY_LENGTH SIZE_MAX /* The name ends with a null byte. */

/* `handle` may be null. */
int calls_start(const char *name, size_t length, void **handle);
int calls_stop(const char *name, size_t length, void **handle);

/* For timers of libgptl's own, which take no prefix. The stop adds the bytes. */
void calls_start_own(const char *name, bool is_mpi_call);
void calls_stop_own(const char *name, bool is_mpi_call, uint64_t bytes);

/* A call by handle has no use for guesses, and leaves them to the calls by name. */
HOT_INLINE int calls_push(struct timer_thread *thread, struct timer *timer, bool is_by_name)
{
    timer->below = thread->top;
    timer->open++;
    *timer->parent_count += 1;
    thread->top = timer;
    thread->room--;
    if (is_by_name)
        thread->guess = &timer->after_start;
    return perfd_timers_start(&timer->trail);
}

/* `above` is what points to it. */
HOT_INLINE int calls_pop(struct timer_thread *thread, struct timer *timer, struct timer **above,
                         bool is_by_name)
{
    *above = timer->below;
    timer->open = 0;
    thread->room++;
    if (is_by_name)
        thread->guess = &timer->after_stop;
    return perfd_timers_stop(&timer->trail);
}
