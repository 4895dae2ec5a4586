/*
 * The short way to start and stop a timer. It needs no lookup: it takes the handle, or guesses that
 * the program does what it did last time, or else that the name lies where it did. Then it only
 * compares the name.
 */
#include <string.h>

#include "agent/gptl/calls.h"
#include "shared/util/fortran.h"

HOT_INLINE bool is_in(const struct timer *timer, const struct scope *_Atomic const *scope)
{
    return LIKELY(timer->scope == atomic_load_explicit(scope, memory_order_relaxed));
}

HOT_INLINE bool is_in_team(const struct timer_thread *thread, const struct timer *timer)
{
    return is_in(timer, &thread->team_scope) && LIKELY(omp_get_thread_num() == thread->team_number);
}

HOT_INLINE uint64_t word_at(const char *text, size_t at)
{
    uint64_t word;

    memcpy(&word, text + at, sizeof(word));
    return word;
}

HOT_INLINE bool is_named(const struct timer *timer, const char *name, size_t length)
{
    const size_t word = sizeof(uint64_t);

    if (__builtin_constant_p(length) && length == ANY_LENGTH)
        return LIKELY(name) && LIKELY(strcmp(timer->name, name) == 0);
    if (UNLIKELY(!name) || UNLIKELY(timer->length != length))
        return false;
    if (length < word) {
        while (length && timer->name[length - 1] == name[length - 1])
            length--;
        return !length;
    }
    for (size_t at = 0; at + word < length; at += word) {
        if (UNLIKELY(word_at(timer->name, at) != word_at(name, at)))
            return false;
    }
    return LIKELY(word_at(timer->name, length - word) == word_at(name, length - word));
}

HOT_INLINE bool can_push(const struct timer_thread *thread, const struct timer *timer)
{
    return LIKELY(timer->parent == thread->top) && LIKELY(!timer->open) && LIKELY(thread->room > 0);
}

HOT_INLINE bool can_start(const struct timer_thread *thread, const struct timer *timer,
                          const char *name, size_t length)
{
    return (is_in(timer, &thread->fast_scope) || is_in_team(thread, timer)) &&
           can_push(thread, timer) && is_named(timer, name, length);
}

HOT_INLINE int start_by_name(const char *name, size_t length)
{
    struct timer_thread *thread = threads_self;
    struct timer *timer = *thread->guess;

    if (UNLIKELY(!can_start(thread, timer, name, length))) {
        timer = thread->by_address.count ? *threads_second_guess(thread, name) : NULL;
        if (!timer || !can_start(thread, timer, name, length))
            return calls_start(name, length, NULL);
        *thread->guess = timer;
    }
    return calls_push(thread, timer, true);
}

HOT_INLINE int stop_by_name(const char *name, size_t length)
{
    struct timer_thread *thread = threads_self;
    struct timer *timer = thread->top;

    if ((is_in(timer, &thread->fast_scope) || is_in_team(thread, timer)) &&
        LIKELY(timer->open == 1) && is_named(timer, name, length))
        return calls_pop(thread, timer, &thread->top, true);
    return calls_stop(name, length, NULL);
}

int GPTLstart(const char *name)
{
    return start_by_name(name, ANY_LENGTH);
}

int GPTLstop(const char *name)
{
    return stop_by_name(name, ANY_LENGTH);
}

int GPTLstartf(const char *name, int length)
{
    return start_by_name(name, fortran_trim(name, length));
}

int GPTLstopf(const char *name, int length)
{
    return stop_by_name(name, fortran_trim(name, length));
}

#pragma GCC visibility push(default)
int gptlstart_(const char *name, fortran_length length) __attribute__((alias("GPTLstartf")));
int gptlstop_(const char *name, fortran_length length) __attribute__((alias("GPTLstopf")));
#pragma GCC visibility pop

/* Pairs with the release in calls.c, for a handle that threads share. */
HOT_INLINE struct timer *held_by(void *const *handle)
{
    return LIKELY(handle) ? __atomic_load_n(handle, __ATOMIC_ACQUIRE) : NULL;
}

/* A call by handle looks at the name only if it must. Until then, a negative length is none. */
static size_t length_of(const char *name, int length)
{
    return length < 0 ? ANY_LENGTH : fortran_trim(name, length);
}

/* These two are apart, since a function that asks OpenMP has to save registers. */
AGENT_NOINLINE static int start_in_team(const char *name, void **handle, int length)
{
    struct timer_thread *thread = threads_self;
    struct timer *timer = held_by(handle);

    if (LIKELY(timer) && is_in_team(thread, timer) && can_push(thread, timer))
        return calls_push(thread, timer, false);
    return calls_start(name, length_of(name, length), handle);
}

AGENT_NOINLINE static int stop_in_team(const char *name, void **handle, int length)
{
    struct timer_thread *thread = threads_self;
    struct timer *timer = thread->top;

    if (is_in_team(thread, timer) && LIKELY(held_by(handle) == timer) && LIKELY(timer->open == 1))
        return calls_pop(thread, timer, &thread->top, false);
    return calls_stop(name, length_of(name, length), handle);
}

HOT_INLINE int start_by_handle(const char *name, void **handle, int length)
{
    struct timer_thread *thread = threads_self;
    struct timer *timer = held_by(handle);

    if (LIKELY(timer) && is_in(timer, &thread->fast_scope) && can_push(thread, timer))
        return calls_push(thread, timer, false);
    return start_in_team(name, handle, length);
}

HOT_INLINE int stop_by_handle(const char *name, void **handle, int length)
{
    struct timer_thread *thread = threads_self;
    struct timer *timer = thread->top;

    if (is_in(timer, &thread->fast_scope) && LIKELY(held_by(handle) == timer) &&
        LIKELY(timer->open == 1))
        return calls_pop(thread, timer, &thread->top, false);
    return stop_in_team(name, handle, length);
}

int GPTLstart_handle(const char *name, void **handle)
{
    return start_by_handle(name, handle, -1);
}

int GPTLstop_handle(const char *name, void **handle)
{
    return stop_by_handle(name, handle, -1);
}

int GPTLstartf_handle(const char *name, int length, void **handle)
{
    return start_by_handle(name, handle, MAX(length, 0));
}

int GPTLstopf_handle(const char *name, int length, void **handle)
{
    return stop_by_handle(name, handle, MAX(length, 0));
}
