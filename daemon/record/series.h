/*
 * Values over time: a level such as memory, or an amount such as bytes sent. Readings go into a
 * total, which is always stored, and into the timeline. What falls into a pause is left out.
 *
 * Read in a drain, from a source that is listed after the agent's, so that the pauses are known.
 */
#pragma once

#include "daemon/job/tasks.h"

enum series_kind {
    SERIES_LEVEL,
    SERIES_AMOUNT,
};

struct series_options {
    const char *name;
    const char *unit; /* May be null. */
    enum series_kind kind;
    Perfd__V1__Source *source; /* Its `kept` counts the readings. */
    /* Whose it is; with neither, the node's. It must not be read after its owner is removed. */
    struct process *process;
    struct thread *thread;
    uint64_t start_ns; /* From when the first amount counts; 0 for its owner's start. */
};

/* A source keeps it where it likes, and need not finish it. It has no rows until it is read. */
struct series {
    bool estimated; /* For the source to set, as when a counter was multiplexed. */

    struct recorder *recorder;
    Perfd__V1__Source *source;
    struct process *process;
    uint32_t thread;
    uint32_t site;
    enum series_kind kind;
    Perfd__V1__SeriesTotal *total;
    uint64_t time_ns; /* Of the last reading. */
    bool has_value;
    double value; /* The last level, or running total. */
};

void series_init(struct series *series, struct recorder *recorder,
                 const struct series_options *options);

/* In all of these, time does not run backward, and a value that is not finite is ignored. */

/* A level, which holds until the next one. */
void series_set(struct series *series, uint64_t time_ns, double level);
/* The last level has held until this time, as at its owner's end. */
void series_hold(struct series *series, uint64_t time_ns);
/* The amount since the reading before. */
void series_add(struct series *series, uint64_t time_ns, double amount);
/* An amount, as a running total. The first call, and one with a smaller total, only set a base. */
void series_advance(struct series *series, uint64_t time_ns, double running_total);
/* A level or an amount that is known for this span only. Nothing is said of the time around it. */
void series_put_span(struct series *series, uint64_t start_ns, uint64_t end_ns, double value);
