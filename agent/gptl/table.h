/*
 * A timer: GPTL's name for a span, and where that lies among the thread's others. Its figures are
 * in the agent's tally, or in private memory of the same shape where that has no room. Timers are
 * never freed, so no handle dangles.
 */
#pragma once

#include "agent/gptl/events.h"
#include "agent/timers.h"
#include "shared/timing/sheet.h"

/* All that a start and a stop need lies in the first cache line, and a short name in the second. */
struct timer {
    /* The thread and prefix that it was first used with. Other names for it take the long way. */
    _Alignas(64) const struct scope *scope;
    struct timer *below;        /* While it is on: the next one out. */
    const struct timer *parent; /* Of its last start, to which the next two belong; or null. */
    double *parent_count;
    struct timer_trail trail;
    uint64_t open; /* Starts that have not been stopped, those past the depth limit included. */

    /* What was started first after its last start, and after its last stop: the best guesses. */
    struct timer *after_start;
    struct timer *after_stop;
    struct timer_details *details;
    uint8_t length;
    char name[]; /* Without the prefix. */
};

struct timer_sum {
    struct tally_timer_sum *tally;
    struct tally_timer_sum own;
    enum timer_sum_kind kind;
    uint32_t key;
    uint32_t order; /* 0 if it has not been used since GPTLinitialize. */
    const struct timer *parent;
    struct timer_trail trail;
};

struct timer_details {
    struct tally_span own_span;
    struct timer_thread *thread;
    char *full_name;
    uint32_t name;
    uint32_t span_number; /* In the segment, from 1; or 0. */
    bool is_listed;       /* It has run since GPTLinitialize. */
    uint64_t skipped;     /* Of its open starts, those past the depth limit. */
    struct timer *twin;   /* The next of this name among the threads with this number. */
    ARRAY(struct timer_sum *) sums;
    struct timer_sum *parent_sum;
    struct usage at_start;
    /* As long as its ticks stay the same, so do its seconds. */
    uint64_t converted_ticks;
    double seconds_per_tick;
};

/* These three are for the timer's own thread, and take the lock when they add something. */
struct timer *table_add(struct timer_thread *thread, const struct scope *scope, const char *name,
                        size_t length);
/* Readies it to be started inside the thread's innermost timer. */
void table_link(struct timer *timer);
double *table_sum(struct timer *timer, enum timer_sum_kind kind, uint32_t key);

/* The rest need the lock. This one covers the timer and its twins. */
struct timing_figures table_figures(struct timer *timer);

void table_reset(struct timer *timer);
void table_finalize(struct timer *timer);
void table_forget(struct timer *timer);

/* A forked child goes on from a private copy, since the segment is its parent's. */
void table_copy_for_child(struct timer *timer);
void table_use_copy(struct timer *timer);
