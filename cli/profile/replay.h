/* Replays the timeline into the same measures that the totals give, for a window of time. */
#pragma once

#include "cli/profile/profile.h"

#define REPLAY_INTERVALS_MAX 1000000
#define REPLAY_ROWS_MAX ((size_t)1 << 22)

struct window {
    uint64_t since_ns;
    uint64_t until_ns;    /* Not included. */
    uint64_t interval_ns; /* Intervals count from since_ns. 0 makes the window one interval. */
};

/* What is taken from the timeline. */
enum replay_need {
    REPLAYS_NOTHING,
    REPLAYS_EVENTS,
    REPLAYS_COUNTERS, /* Events and series. */
    REPLAYS_SPELLS,   /* Events and spells. */
    REPLAYS_SAMPLES,
    REPLAYS_GPU,
};

static inline bool window_contains(const struct window *window, uint64_t time_ns)
{
    return time_ns >= window->since_ns && time_ns < window->until_ns;
}

/* Returns as much of a span in the window as lies in its first interval, and says which that is. */
static inline struct span window_first_part(const struct window *window, struct span span,
                                            uint32_t *interval)
{
    *interval = 0;
    if (window->interval_ns) {
        *interval = (uint32_t)((span.start_ns - window->since_ns) / window->interval_ns);

        uint64_t began_ns = window->since_ns + *interval * window->interval_ns;
        span.end_ns = MIN(span.end_ns, add_capped(began_ns, window->interval_ns));
    }
    return span;
}

/*
 * Replaces the profile's measures by those that are needed. A call counts in the interval where it
 * began, and its time in those where it ran. Memory follows the number of rows, not of events.
 */
int profile_replay(struct profile *profile, const struct window *window, enum replay_need need,
                   struct error *error);
