/* Turns the agent's ticks into CLOCK_MONOTONIC, by a line through the latest reading of both. */
#pragma once

#include "shared/segment/clock.h"

struct timebase {
    enum tick_source source;
    uint64_t first_ticks;
    uint64_t first_ns;
    uint64_t ticks; /* The latest reading. */
    uint64_t ns;
    double ns_per_tick; /* The mean since the first reading. */
};

void timebase_init(struct timebase *timebase, enum tick_source source);
void timebase_update(struct timebase *timebase);

/* How many ticks `time_ns` lies after the latest reading; negative if before. */
static inline int64_t timebase_ticks_until(const struct timebase *timebase, uint64_t time_ns)
{
    return (int64_t)((double)(int64_t)(time_ns - timebase->ns) / timebase->ns_per_tick);
}

static inline uint64_t timebase_ticks_at(const struct timebase *timebase, uint64_t time_ns)
{
    return timebase->ticks + (uint64_t)timebase_ticks_until(timebase, time_ns);
}

/* Takes any number, since it may come from a damaged segment. */
static inline uint64_t timebase_duration_ns(const struct timebase *timebase, uint64_t ticks)
{
    double duration_ns = (double)ticks * timebase->ns_per_tick + 0.5;

    return duration_ns < (double)INT64_MAX ? (uint64_t)duration_ns : INT64_MAX;
}

/* A reading after the latest one gives the latest one's time. */
static inline uint64_t timebase_past_ns(const struct timebase *timebase, uint64_t ticks)
{
    uint64_t ago_ns = timebase_duration_ns(timebase, timebase->ticks - MIN(ticks, timebase->ticks));

    return timebase->ns - MIN(ago_ns, timebase->ns);
}
