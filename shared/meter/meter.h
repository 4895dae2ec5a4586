/* A meter: counters that a thread reads by itself, as it enters and leaves calls. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared/segment/tally.h"

#define METER_FAILED UINT32_MAX /* From read: it is not called again on this thread. */

/* What a meter may call: the first while it starts, and the others later too. */
struct meter_host {
    void (*add_counter)(const char *name, const char *unit);
    void (*add_fact)(const char *key, const char *value);
    void (*note)(const char *text);
    /* The job uses hardware counters by itself, and must get them first. */
    bool job_has_papi;
};

struct meter_type {
    /* Not again in a forked child. A later start replaces the counters of an earlier one. */
    void (*start)(const char *arguments, const struct meter_host *host);
    /* The other three run on the thread that is measured. Returns null if it cannot be. */
    void *(*open)(void);
    /* Stores each counter's total, from any origin. Returns a bit for each that is an estimate. */
    uint32_t (*read)(void *state, double *values);
    void (*close)(void *state);
};
