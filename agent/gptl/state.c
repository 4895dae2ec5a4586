/* Options, and the calls that begin, reset and end all timing. */
#include "agent/gptl/state.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "agent/gptl/clock.h"
#include "agent/gptl/events.h"
#include "agent/gptl/mpi.h"
#include "agent/gptl/threads.h"

/* A wrong stop in a model's inner loop must not fill the disk. */
#define MESSAGES_MAX 500
#define COST_ROUNDS 3
#define COST_CALLS 16

struct state gptl = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A program's own constructors may set options. */
__attribute__((constructor(101))) static void set_defaults(void)
{
    timing_options_init(&gptl.options);
}

int state_fail(const char *function, const char *format, ...)
{
    static _Atomic uint64_t count;
    uint64_t number = ++count;
    struct error error;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error.text, sizeof(error.text), format, arguments);
    va_end(arguments);
    if (number <= MESSAGES_MAX || gptl.options.abort_on_error)
        log_line("%s: %s", function, error.text);
    if (gptl.options.abort_on_error)
        exit(EXIT_FAILURE);
    if (number == MESSAGES_MAX)
        log_line("further errors of GPTL are not printed");
    return -1;
}

int state_require(const char *function)
{
    return gptl.is_initialized ? 0 : state_fail(function, "call GPTLinitialize first");
}

static void tell(const char *text)
{
    if (gptl.options.verbose)
        printf("%s\n", text);
}

int GPTLsetoption(int option, int value)
{
    struct error error;

    if (gptl.is_initialized)
        return state_fail(__func__, "option %d comes too late; set it before GPTLinitialize",
                          option);

    state_lock();
    int result = timing_options_set(&gptl.options, option, value, &error);
    if (result == -ENOENT)
        result = events_set(option, value, &error);
    state_unlock();
    return result < 0 ? state_fail(__func__, "%s", error.text) : 0;
}

int GPTLsetutr(int clock)
{
    if (gptl.is_initialized)
        return state_fail(__func__, "it comes too late; call it before GPTLinitialize");
    if (clock < GPTLgettimeofday || clock > GPTLpapitime)
        return state_fail(__func__, "%d is no clock; give one such as GPTLnanotime", clock);
    return 0;
}

static void announce(const char *key, char *value)
{
    if (*value || gptl.initializations > 1)
        perfd_timers_fact(key, value);
    free(value);
}

/* A start and a stop cost little more than what they read. */
static double measure_call_cost_s(void)
{
    struct event_reader reader = {0};
    struct usage usage;
    uint64_t best_ns = UINT64_MAX;

    for (int round = 0; round < COST_ROUNDS; round++) {
        uint64_t start_ns = clock_now_ns();

        for (int reading = 0; reading < 2 * COST_CALLS; reading++) {
            perfd_timers_read_ticks();
            events_read(&reader, &usage);
        }

        uint64_t took_ns = clock_now_ns() - start_ns;
        best_ns = MIN(best_ns, took_ns);
    }
    events_close(&reader);
    return (double)best_ns / COST_CALLS / NS_PER_S;
}

int GPTLinitialize(void)
{
    if (gptl.is_initialized)
        return state_fail(__func__, "it has been called already; call GPTLfinalize first");

    state_lock();
    gptl.first_thread = pthread_self();
    gptl.initializations++;
    clock_start();
    events_start();
    threads_start();
    state_unlock();

    gptl.call_cost_s = measure_call_cost_s();
    announce(TIMING_OPTIONS_FACT, timing_options_describe(&gptl.options));
    announce(TIMING_EVENTS_FACT, timing_options_describe_events(&gptl.options));
    if (gptl.options.sync_mpi)
        mpi_observe();
    gptl.is_initialized = true;
    tell("GPTLinitialize: the timers are ready");
    return 0;
}

/* Other threads turn their timers off at their next call. */
static void turn_all_off(void (*action)(struct timer *timer))
{
    state_lock();
    threads_for_each_timer(action);
    gptl.resets++;
    threads_outdate();
    state_unlock();
    threads_catch_up();
}

int GPTLreset(void)
{
    if (state_require(__func__) < 0)
        return -1;
    turn_all_off(table_reset);
    tell("GPTLreset: all timers are zero");
    return 0;
}

int GPTLfinalize(void)
{
    if (state_require(__func__) < 0)
        return -1;
    gptl.is_initialized = gptl.is_disabled = false;
    gptl.prefix.length = 0;
    turn_all_off(table_finalize);
    tell("GPTLfinalize: the timers have ended");
    timing_options_init(&gptl.options);
    return 0;
}

int GPTLis_initialized(void)
{
    return gptl.is_initialized;
}

static int set_disabled(bool is_disabled)
{
    state_lock();
    gptl.is_disabled = is_disabled;
    threads_outdate();
    state_unlock();
    return 0;
}

int GPTLenable(void)
{
    return set_disabled(false);
}

int GPTLdisable(void)
{
    return set_disabled(true);
}
