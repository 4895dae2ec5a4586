/* Counter tracks: the values that a program gives, and the series that are read from outside. */
#pragma once

#include "cli/export/perfetto/tracks.h"
#include "cli/profile/timeline.h"

struct counter_track {
    uint64_t uuid;
    double value;    /* Of a program's counter. */
    uint64_t end_ns; /* Of the last span of an amount, or 0 once its rate has been ended. */
};

struct counters {
    struct tracks *tracks;
    struct window window;
    ARRAY(struct counter_track) series;
    ARRAY(struct counter_track) given;
    struct map given_indexes; /* From a thread and a name to an index plus 1. */
};

/* Takes a record that sets a counter, or adds to it. */
void counters_take_record(struct counters *counters, const struct timeline_record *record);
void counters_take_reading(struct counters *counters, const struct timeline_reading *reading);
/* Ends the rates, and frees all. */
void counters_finish(struct counters *counters);
