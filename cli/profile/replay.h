/* Replays the timeline into the same measures that the totals give, for a window of time. */
#pragma once

#include "cli/profile/timeline.h"

#define REPLAY_INTERVALS_MAX 1000000
#define REPLAY_ROWS_MAX ((size_t)1 << 22)

/* What is taken from the timeline. */
enum replay_need {
    REPLAYS_NOTHING,
    REPLAYS_EVENTS,
    REPLAYS_COUNTERS, /* Events and series. */
    REPLAYS_SPELLS,   /* Events and spells. */
    REPLAYS_SAMPLES,
    REPLAYS_GPU,
};

/*
 * Replaces the profile's measures by those that are needed. A call counts in the interval where it
 * began, and its time in those where it ran. Memory follows the number of rows, not of events.
 */
int profile_replay(struct profile *profile, const struct window *window, enum replay_need need,
                   struct error *error);
