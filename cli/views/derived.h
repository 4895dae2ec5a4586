/* Ratios of counters, which the counters view adds when it has their inputs. */
#pragma once

#include "cli/profile/profile.h"

struct derived_metric {
    const char *name;
    const char *unit;
    /* Each lists, between blanks, the events that will do. */
    const char *numerator;
    const char *denominator;
};

/* It ends with one that has no name. Of those with one name, the first that can be had counts. */
extern const struct derived_metric derived_metrics[];

/* Returns the event behind a name of --counters, or null for any other counter. */
const char *derived_find_event(const struct profile *profile, const char *name);

bool derived_lists_event(const char *list, const char *event);
