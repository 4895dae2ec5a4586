/* What timers read besides the clock: CPU time, and counters through perfd's PAPI module. */
#pragma once

#include "agent/gptl/state.h"

#define EVENT_NAME_SIZE 128 /* PAPI_MAX_STR_LEN */

/* Running totals. What is not asked for, or cannot be read, stays as it was. */
struct usage {
    double user_s;
    double system_s;
    double counts[COUNTERS_MAX];
};

/* One thread's. All zeros is one that has read nothing yet. */
struct event_reader {
    bool was_opened;
    void *meter; /* Null if that failed. */
};

/* These two need the lock. The first turns the event with that code on or off. */
int events_set(int code, bool is_on, struct error *error);
void events_start(void);

static inline bool events_are_wanted(void)
{
    return gptl.options.cpu || gptl.options.counter_count;
}

/* These two are for the reader's own thread, and take the lock. */
void events_read(struct event_reader *reader, struct usage *usage);
void events_close(struct event_reader *reader);
