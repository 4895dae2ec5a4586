/* GPTL's options, and the counters that are turned on through them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "shared/segment/counters.h"
#include "shared/util/error.h"

/* The facts under which a recording has them. */
#define TIMING_OPTIONS_FACT "gptl.options"
#define TIMING_EVENTS_FACT "gptl.events"

enum timing_method {
    TIMING_FIRST_PARENT = 1,
    TIMING_LAST_PARENT,
    TIMING_MOST_FREQUENT,
    TIMING_FULL_TREE,
};

/* A derived event: one counter divided by another. */
struct timing_ratio {
    int code;
    const char *name;
    const char *narrow_heading;
    const char *wide_heading;
    const char *dividend;
    const char *divisor;
};

/* What has a column. */
struct timing_event {
    const struct timing_ratio *ratio; /* Null for a plain counter. */
    uint32_t counter;
    uint32_t divisor;
};

/* The numbers are named as in gptl.h. */
struct timing_options {
    int sync_mpi;
    int wall;
    int cpu;
    int abort_on_error;
    int overhead;
    int depthlimit;
    int verbose;
    int narrowprint;
    int percent;
    int persec;
    int multiplex;
    int dopr_preamble;
    int dopr_threadsort;
    int dopr_multparent;
    int dopr_collision;
    int print_method;
    int profile_ovhd;
    int dopr_quotes;
    int print_mode;
    int tablesize;
    int maxthreads;

    uint32_t event_count;
    struct timing_event events[COUNTERS_MAX];
    uint32_t counter_count;
    char counters[COUNTERS_MAX][COUNTER_NAME_SIZE];
};

void timing_options_init(struct timing_options *options);

/* Fails with -ENOENT if the number is no such option, as an event's code is not. */
int timing_options_set(struct timing_options *options, int number, int value, struct error *error);

/* Both return null if there is none. */
const struct timing_ratio *timing_ratio_of_code(int code);
const struct timing_ratio *timing_ratio_of_name(const char *name);

/* Adds a counter or a derived event, unless it is there. Fails if there are too many. */
int timing_options_add_event(struct timing_options *options, const char *name, struct error *error);
void timing_options_remove_event(struct timing_options *options, const char *name);
/* Returns null if it is not turned on. */
const struct timing_event *timing_options_find_event(const struct timing_options *options,
                                                     const char *name);

const char *timing_event_name(const struct timing_options *options,
                              const struct timing_event *event);
const char *timing_event_heading(const struct timing_options *options,
                                 const struct timing_event *event, bool is_narrow);
double timing_event_value(const struct timing_event *event, const double *counts);

/* The two facts' values, allocated. */
char *timing_options_describe(const struct timing_options *options);
char *timing_options_describe_events(const struct timing_options *options);
/* Takes what it understands of them. Either may be null. */
void timing_options_parse(struct timing_options *options, const char *text, const char *events);
