/* Starting and stopping a timer in every case. */
#include "agent/gptl/calls.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "agent/gptl/clock.h"
#include "shared/util/fortran.h"

#define NULL_NAME "the name is null; give the timer's name"

/* Returns null if there is none, and it is not to be added. */
static struct timer *look_up(struct timer_thread *thread, const struct scope *scope,
                             const char *name, size_t length, bool adds)
{
    char full_name[NAME_LENGTH_MAX + 1];
    const char *key = name;

    length = strnlen(name, MIN(length, NAME_LENGTH_MAX - scope->prefix.length));
    if (scope->prefix.length) {
        threads_full_name(&scope->prefix, name, length, full_name);
        key = full_name;
    }

    struct timer *timer = map_get(&thread->by_name, key, scope->prefix.length + length).pointer;
    return timer || !adds ? timer : table_add(thread, scope, name, length);
}

/* A handle holds only for the thread and prefix that it was given out with. */
static struct timer *find(struct timer_thread *thread, const char *name, size_t length,
                          void **handle, bool adds)
{
    struct timer *held = handle ? __atomic_load_n(handle, __ATOMIC_ACQUIRE) : NULL;

    if (held && held->scope == thread->scope)
        return held;

    struct timer *timer = name ? look_up(thread, thread->scope, name, length, adds) : NULL;
    if (timer && handle && (!held || held->details->thread == thread))
        __atomic_store_n(handle, timer, __ATOMIC_RELEASE);
    return timer;
}

static void start(struct timer_thread *thread, struct timer *timer, bool is_by_name)
{
    if (thread->room <= 0) {
        timer->details->skipped++;
        timer->open++;
        thread->room--;
    } else if (timer->open && timer->open > timer->details->skipped) {
        timer->open++;
        timer->trail.span->depth++;
        timer->trail.span->pathless.calls += timer->trail.name && !perfd_timers_are_paused();
    } else {
        if (timer->parent != thread->top)
            table_link(timer);
        calls_push(thread, timer, is_by_name);
        if (events_are_wanted()) {
            events_read(&thread->reader, &thread->usage);
            timer->details->at_start = thread->usage;
        }
    }
}

static void add_usage(struct timer_thread *thread, struct timer *timer)
{
    const struct usage *before = &timer->details->at_start;
    const struct usage *now = &thread->usage;

    events_read(&thread->reader, &thread->usage);
    if (gptl.options.cpu) {
        *table_sum(timer, TIMER_SUM_USER_S, 0) += MAX(now->user_s - before->user_s, 0);
        *table_sum(timer, TIMER_SUM_SYSTEM_S, 0) += MAX(now->system_s - before->system_s, 0);
    }
    for (uint32_t i = 0; i < gptl.options.counter_count; i++)
        *table_sum(timer, TIMER_SUM_COUNTER, i) += MAX(now->counts[i] - before->counts[i], 0);
}

/* The timer must have an open start. Returns whether that one was recorded. */
static bool stop(struct timer_thread *thread, struct timer *timer, bool is_by_name)
{
    struct timer **above = &thread->top;

    if (timer->details->skipped) {
        timer->details->skipped--;
        timer->open--;
        thread->room++;
        return false;
    }
    if (timer->open > 1) {
        timer->open--;
        tally_span_end_inner(timer->trail.span);
        return true;
    }
    if (events_are_wanted())
        add_usage(thread, timer);
    while (*above != timer)
        above = &(*above)->below;
    calls_pop(thread, timer, above, is_by_name);
    return true;
}

/* For GPTLprofile_ovhd. The first returns 0 if that is off. */
static uint64_t begin_measuring(void)
{
    return gptl.options.profile_ovhd ? clock_now_ns() : 0;
}

static void end_measuring(struct timer *timer, uint64_t start_ns)
{
    if (start_ns && timer->details->is_listed)
        *table_sum(timer, TIMER_SUM_OVERHEAD_S, 0) +=
            (double)(clock_now_ns() - start_ns) / NS_PER_S;
}

int calls_start(const char *name, size_t length, void **handle)
{
    if (!state_is_timing())
        return 0;

    uint64_t start_ns = begin_measuring();
    struct timer_thread *thread = threads_find_own();
    struct timer *timer = find(thread, name, length, handle, true);
    if (!timer)
        return state_fail("GPTLstart", NULL_NAME);
    if (!handle)
        *thread->guess = *threads_second_guess(thread, name) = timer;
    start(thread, timer, !handle);
    end_measuring(timer, start_ns);
    return 0;
}

int calls_stop(const char *name, size_t length, void **handle)
{
    if (!state_is_timing())
        return 0;

    uint64_t start_ns = begin_measuring();
    struct timer_thread *thread = threads_find_own();
    struct timer *timer = find(thread, name, length, handle, false);
    if (!timer && !name)
        return state_fail("GPTLstop", NULL_NAME);
    if (!timer || !timer->open) {
        char full_name[NAME_LENGTH_MAX + 1];

        if (!timer)
            threads_full_name(&thread->scope->prefix, name,
                              strnlen(name, MIN(length, NAME_LENGTH_MAX)), full_name);
        return state_fail("GPTLstop",
                          "the timer '%s' %s on thread %u; each stop needs a start on its own "
                          "thread, under the same prefix",
                          timer ? timer->details->full_name : full_name,
                          timer ? "is off already" : "was never started", thread->lane->number);
    }
    stop(thread, timer, !handle);
    end_measuring(timer, start_ns);
    return 0;
}

static struct timer *find_own(struct timer_thread *thread, const char *name, bool is_mpi_call)
{
    return look_up(thread, is_mpi_call ? &thread->mpi_scope : &thread->plain_scope, name,
                   ANY_LENGTH, true);
}

void calls_start_own(const char *name, bool is_mpi_call)
{
    struct timer_thread *thread = state_is_timing() ? threads_find_own() : NULL;

    if (thread)
        start(thread, find_own(thread, name, is_mpi_call), false);
}

/* Another thread may have disabled GPTL meanwhile, which must not leave the timer on. */
void calls_stop_own(const char *name, bool is_mpi_call, uint64_t bytes)
{
    struct timer_thread *thread = gptl.is_initialized ? threads_find_own() : NULL;
    struct timer *timer = thread ? find_own(thread, name, is_mpi_call) : NULL;

    if (timer && timer->open && stop(thread, timer, false) && bytes)
        *table_sum(timer, TIMER_SUM_BYTES, 0) += (double)bytes;
}

/* As in GPTL, a call counts with the mean, but the first time given is a maximum as a whole. */
static void add_given(struct timer *timer, double seconds, uint32_t count)
{
    double *calls = table_sum(timer, TIMER_SUM_GIVEN_CALLS, 0);
    double *min_s = table_sum(timer, TIMER_SUM_GIVEN_MIN_S, 0);
    double *max_s = table_sum(timer, TIMER_SUM_GIVEN_MAX_S, 0);
    /* A minimum of 0 stands for none. */
    double each_s = MAX(seconds / MAX(count, 1), DBL_MIN);

    *max_s = MAX(*max_s, *calls > 0 || timer->trail.span->calls ? each_s : seconds);
    if (count && (*min_s == 0 || each_s < *min_s))
        *min_s = each_s;
    *calls += count;
    *table_sum(timer, TIMER_SUM_GIVEN_S, 0) += seconds;
    if (!perfd_timers_are_paused()) {
        timer->trail.span->timer.given_calls += count;
        timer->trail.span->timer.given_s += seconds;
    }
}

static int give(const char *name, size_t length, double seconds, int count)
{
    const char *function = "GPTLstartstop_vals";

    if (!state_is_timing())
        return 0;
    if (!name)
        return state_fail(function, NULL_NAME);
    if (!isfinite(seconds) || seconds < 0)
        return state_fail(function, "%g is no time; give 0 or more seconds", seconds);

    struct timer_thread *thread = threads_find_own();
    if (thread->room <= 0)
        return 0;

    struct timer *timer = look_up(thread, thread->scope, name, length, true);
    if (timer->open == timer->details->skipped) {
        table_link(timer);
        *timer->parent_count += MAX(count, 0);
    }
    add_given(timer, seconds, (uint32_t)MAX(count, 0));
    return 0;
}

int GPTLstartstop_vals(const char *name, double seconds, int count)
{
    return give(name, ANY_LENGTH, seconds, count);
}

int GPTLstartstop_valsf(const char *name, int length, double seconds, int count)
{
    return give(name, fortran_trim(name, length), seconds, count);
}
