/* Setting up the agent in a process, and again in each forked child. */
#include "agent/process.h"

#include <errno.h>
#include <pthread.h>

#include "agent/handover.h"
#include "agent/meters.h"
#include "agent/names.h"
#include "agent/settings.h"
#include "agent/spans.h"
#include "agent/system.h"
#include "agent/thread.h"
#include "agent/timers.h"

/* What an enter and a leave cost beyond their two readings of the clock. */
#define BOOKKEEPING_NS 4

struct process process;

static bool initialized;
static AGENT_THREAD_LOCAL bool starting_here;

/* The child must not write to its parent's segment. It gets its own if it ever has an event. */
static void forget_parent(void)
{
    int saved_errno = errno;

    if (process.state == PROCESS_RECORDING)
        segment_close(&process.segment);
    process.state = PROCESS_UNSTARTED;
    process.forked = true;
    threads_forget_parent();
    meters_forget_parent();
    spans_forget_parent();
    timers_forget_parent();
    errno = saved_errno;
}

/* Runs at load, before the job can clear its environment, or at an event that comes earlier. */
__attribute__((constructor)) static void initialize(void)
{
    if (initialized)
        return;
    initialized = true;
    settings_read(&process.settings);
    threads_initialize();
    pthread_atfork(NULL, NULL, forget_parent);
}

bool process_wants_regions(void)
{
    initialize();
    return !(process.settings.flags & AGENT_NO_REGIONS);
}

static enum tick_source choose_tick_source(void)
{
#if defined(__x86_64__)
    char sources[128] = " ";

    /* The kernel takes the TSC off this list when it finds that it cannot be trusted. */
    system_read_file("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                     sources + 1, sizeof(sources) - 1);
    if (!strstr(sources, " tsc "))
        return TICKS_FROM_MONOTONIC;
#endif
    return TICKS_FROM_COUNTER;
}

static void measure_costs(struct segment_header *header)
{
    enum {
        READINGS = 32,
        ROUNDS = 3
    };
    uint64_t shortest_ticks = UINT64_MAX;

    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = process_ticks();
        uint64_t end = start;

        for (int reading = 0; reading < READINGS; reading++)
            end = process_ticks();
        shortest_ticks = MIN(shortest_ticks, end - start);
    }

    uint64_t bookkeeping = BOOKKEEPING_NS * SEGMENT_COST_SCALE * process.ticks_per_ms / NS_PER_MS;
    process.clock_cost_ticks = shortest_ticks / READINGS;
    process.timed_cost = 2 * shortest_ticks * SEGMENT_COST_SCALE / READINGS + bookkeeping + 1;
    header->timed_cost = (uint32_t)process.timed_cost;
    header->thinned_cost = (uint32_t)bookkeeping;
}

static void start_pauses(struct segment_header *header, const struct segment_header *parent)
{
    const struct agent_settings *settings = &process.settings;
    uint64_t now_ns = clock_now_ns();

    if (parent ? parent->pause.state & PAUSE_BY_PROGRAM : settings->flags & AGENT_START_PAUSED)
        pause_set(&header->pause, PAUSE_BY_PROGRAM, true, header->start_ticks);
    /* From here on the daemon opens and closes the window. */
    if (now_ns < settings->window_start_ns ||
        (settings->window_end_ns && now_ns >= settings->window_end_ns))
        pause_set(&header->pause, PAUSE_BY_WINDOW, true, header->start_ticks);
}

static int start_recording(void)
{
    struct segment parent = process.segment;
    struct segment segment;

    initialize();
    int result =
        segment_create(&segment, parent.header ? &parent.geometry : NULL, &process.settings);
    if (result < 0)
        return result;
    if (!names_start(&segment, parent.header)) {
        segment_close(&segment);
        return -ENOMEM;
    }

    struct segment_header *header = segment.header;
    process.segment = segment;
    process.tick_source = choose_tick_source();
    process.is_careful = process.tick_source != TICKS_FROM_COUNTER || meters_are_wanted();
    process.ticks_per_ms = clock_nominal_ticks_per_ms(process.tick_source);
    header->tick_source = process.tick_source;
    header->start_ticks = process_ticks();
    measure_costs(header);
    start_pauses(header, parent.header);
    header->magic = SEGMENT_MAGIC;
    return 0;
}

bool process_start(void)
{
    enum process_state expected = PROCESS_UNSTARTED;

    /* The agent can meet itself here if the job has instrumented its own memcpy or getenv. */
    if (process.state == PROCESS_FAILED || starting_here)
        return false;

    int saved_errno = errno;
    uint64_t signals = system_block_signals();
    if (atomic_compare_exchange_strong(&process.state, &expected, PROCESS_STARTING)) {
        starting_here = true;
        int result = start_recording();
        handover_send(&process.segment, process.settings.socket, -result);
        process.state = result < 0 ? PROCESS_FAILED : PROCESS_RECORDING;
        starting_here = false;
    }
    while (process.state == PROCESS_STARTING)
        syscall(SYS_sched_yield);
    system_restore_signals(signals);
    errno = saved_errno;
    return process.state == PROCESS_RECORDING;
}
