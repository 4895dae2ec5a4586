/* The calls with which a program asks about its timers. */
#include <limits.h>
#include <string.h>

#include "agent/gptl/threads.h"

#define NO_PLACE "a result has no place; give pointers that are not null"

static uint32_t number_of(int thread)
{
    return thread < 0 ? threads_find_own()->lane->number : (uint32_t)thread;
}

/* As for a start, the prefix that the thread has now goes before the name. */
static int find_figures(const char *function, const char *name, int thread,
                        struct timing_figures *figures)
{
    char full_name[NAME_LENGTH_MAX + 1];

    if (state_require(function) < 0)
        return -1;
    if (!name)
        return state_fail(function, "the name is null; give the timer's name");

    uint32_t number = number_of(thread);
    state_lock();
    const struct lane *lane = threads_lane(number);
    struct prefix prefix = threads_prefix_of(lane);
    size_t length = threads_full_name(&prefix, name, strnlen(name, NAME_LENGTH_MAX), full_name);
    struct timer *timer = lane ? map_get(&lane->by_name, full_name, length).pointer : NULL;
    *figures = table_figures(timer);
    state_unlock();
    if (!timer)
        return state_fail(function, "thread %u has no timer '%s'; GPTLget_regionname lists them",
                          number, full_name);
    return 0;
}

static void copy_counts(const struct timing_figures *figures, long long *counters, int room)
{
    for (int i = 0; counters && i < MIN(room, (int)gptl.options.counter_count); i++)
        counters[i] = (long long)timing_count_of(figures->counts[i] + 0.5);
}

int GPTLquery(const char *name, int thread, int *count, int *on, double *wall, double *usr,
              double *sys, long long *counters, int counters_max)
{
    struct timing_figures figures = {0};

    if (!count || !on || !wall || !usr || !sys)
        return state_fail(__func__, NO_PLACE);
    if (find_figures(__func__, name, thread, &figures) < 0)
        return -1;
    *count = (int)MIN(figures.calls, INT_MAX);
    *on = figures.is_on;
    *wall = figures.wall_s;
    *usr = figures.user_s;
    *sys = figures.system_s;
    copy_counts(&figures, counters, counters_max);
    return 0;
}

int GPTLquerycounters(const char *name, int thread, long long *counters)
{
    struct timing_figures figures = {0};

    if (find_figures(__func__, name, thread, &figures) < 0)
        return -1;
    copy_counts(&figures, counters, COUNTERS_MAX);
    return 0;
}

int GPTLget_wallclock(const char *name, int thread, double *seconds)
{
    struct timing_figures figures = {0};

    if (!seconds)
        return state_fail(__func__, NO_PLACE);
    if (find_figures(__func__, name, thread, &figures) < 0)
        return -1;
    *seconds = figures.wall_s;
    return 0;
}

int GPTLget_eventvalue(const char *name, const char *event, int thread, double *value)
{
    const struct timing_event *found =
        event ? timing_options_find_event(&gptl.options, event) : NULL;
    struct timing_figures figures = {0};

    if (!value)
        return state_fail(__func__, NO_PLACE);
    if (find_figures(__func__, name, thread, &figures) < 0)
        return -1;
    if (!found)
        return state_fail(__func__, "the event '%s' is not on; turn it on with GPTLsetoption",
                          event ?: "");
    *value = timing_event_value(found, figures.counts);
    return 0;
}

int GPTLget_nregions(int thread, int *count)
{
    if (state_require(__func__) < 0)
        return -1;
    if (!count)
        return state_fail(__func__, NO_PLACE);

    uint32_t number = number_of(thread);
    state_lock();
    *count = threads_lane(number) ? (int)threads_lane(number)->listing.count : 0;
    state_unlock();
    return 0;
}

int GPTLget_regionname(int thread, int region, char *name, int size)
{
    const char *found = NULL;

    if (state_require(__func__) < 0)
        return -1;
    if (!name || size < 1)
        return state_fail(__func__, "the name has no room; give up to %d bytes",
                          NAME_LENGTH_MAX + 1);

    uint32_t number = number_of(thread);
    state_lock();
    const struct lane *lane = threads_lane(number);
    if (lane && region >= 0 && (size_t)region < lane->listing.count)
        found = lane->listing.items[region]->details->full_name;
    state_unlock();
    if (!found)
        return state_fail(__func__,
                          "thread %u has no region %d; they count from 0, and GPTLget_nregions "
                          "tells how many there are",
                          number, region);
    memcpy(name, found, MIN(strlen(found) + 1, (size_t)size));
    return 0;
}
