/*
 * A thread's totals. The thread alone writes them, and each number changes in one store, so they
 * can be read at any moment, and after the process is killed.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "shared/util/macros.h"

#define TALLY_ROOT 0
#define TALLY_NO_PATH 1  /* The parent of calls that are counted by name alone. */
#define TALLY_SWITCHED 2 /* The parent of calls on another stack than the thread's own. */
#define TALLY_OTHER 3    /* Under TALLY_NO_PATH: calls for which no node is left. */
#define TALLY_FIRST_FREE 4

/* One call path. Its times are on the pause clock. */
struct tally_node {
    uint32_t parent; /* Smaller than the node's own index. */
    uint32_t name;
    uint64_t calls;
    /* Less the start at an enter and plus the end at a leave, so negative while a call is timed. */
    int64_t total_ticks;
    uint64_t start_ticks;
    uint64_t inverted_min_ticks; /* Inverted so that zero means that no call has ended. */
    uint64_t max_ticks;
    uint64_t estimated_calls;
    _Atomic uint32_t off_timeline; /* The budget has taken it out. */
    _Atomic uint32_t filtered;     /* Set by the daemon: there is no need to time it. */
};

_Static_assert(sizeof(struct tally_node) == 64, "a node is one cache line");

static inline uint64_t tally_total_ticks(int64_t total_ticks, uint64_t now_ticks)
{
    int64_t total = total_ticks < 0 ? total_ticks + (int64_t)(now_ticks & INT64_MAX) : total_ticks;

    return total < 0 ? 0 : (uint64_t)total;
}

/* What makes a span one of GPTL's timers. */
struct tally_timer {
    uint32_t order; /* Among its process's timers, from 1; 0 if it is none. */
    uint32_t thread_number;
    uint32_t is_final; /* GPTL has ended, so it gains no time even if it is on. */
    double call_cost_s;
    /* What was measured elsewhere and added outside pauses. No reset takes it back. */
    uint64_t given_calls;
    double given_s;
};

/*
 * One thread's timer of one name, which may overlap others. While it can be, it is a call on its
 * thread's path, and that path's node holds its time.
 */
struct tally_span {
    /* What no node holds. Its parent is unused, and its name is written last. */
    _Alignas(64) struct tally_node pathless;
    /* All of it, in raw ticks: pauses and filters change nothing here. */
    uint64_t calls;      /* That have ended. */
    uint64_t recursions; /* Of those, the ones inside another. They add no time. */
    uint64_t start_ticks;
    uint64_t total_ticks; /* Of the calls that have ended. */
    uint64_t inverted_min_ticks;
    uint64_t max_ticks;
    /* When it stopped, on the pause clock, if its thread has yet to leave its path; else 0. */
    _Atomic uint64_t stopped_ticks;
    int32_t tid;
    uint32_t depth; /* Starts that have not been stopped. */
    struct tally_timer timer;
};

/* These two are for the outermost call. */
static inline void tally_span_begin(struct tally_span *span, uint64_t ticks)
{
    span->start_ticks = ticks;
    span->depth = 1;
}

static inline void tally_span_end(struct tally_span *span, uint64_t ticks)
{
    uint64_t duration = LIKELY(ticks > span->start_ticks) ? ticks - span->start_ticks : 0;

    span->depth = 0;
    span->calls++;
    span->total_ticks += duration;
    if (UNLIKELY(~duration > span->inverted_min_ticks))
        span->inverted_min_ticks = ~duration;
    if (UNLIKELY(duration > span->max_ticks))
        span->max_ticks = duration;
}

static inline void tally_span_end_inner(struct tally_span *span)
{
    span->depth--;
    span->calls++;
    span->recursions++;
}

/* As perfd.v1.TimerSum.Kind, which explains them. */
enum timer_sum_kind {
    TIMER_SUM_PARENT,
    TIMER_SUM_GIVEN_CALLS,
    TIMER_SUM_GIVEN_S,
    TIMER_SUM_GIVEN_MIN_S,
    TIMER_SUM_GIVEN_MAX_S,
    TIMER_SUM_USER_S,
    TIMER_SUM_SYSTEM_S,
    TIMER_SUM_BYTES,
    TIMER_SUM_OVERHEAD_S,
    TIMER_SUM_COUNTER,
    TIMER_SUM_KIND_COUNT,
};

/* A further figure of one timer. Only those that a program uses take room. */
struct tally_timer_sum {
    _Atomic uint32_t span; /* Its index plus 1. Written last. */
    uint32_t kind;
    uint32_t key; /* A parent's name, or NAME_NULL for none; a counter's number. */
    uint32_t order;
    double value;
};

enum sum_kind {
    SUM_SENT, /* The first four are those of perfd.v1.TrafficTotal.Kind. The key is a rank. */
    SUM_RECEIVED,
    SUM_COLLECTIVE_SENT,
    SUM_COLLECTIVE_RECEIVED,
    SUM_COUNTER_SET, /* The key is a name. */
    SUM_COUNTER_ADD,
    SUM_READING, /* Of a meter; the key is a name. Unlike the others, it includes its children. */
    SUM_IO,      /* See shared/segment/io.h. */
    SUM_KIND_COUNT,
};

/* The key of the sums that take what is past the cap: one of each kind, at the kind's index. */
#define SUM_OTHER_KEY UINT64_MAX

#define READ_COUNTERS_MAX 31 /* Of all meters together. */
#define READING_IS_ESTIMATED (UINT64_C(1) << 63)
#define READING_START_BIAS 1

struct tally_sum {
    uint32_t kind;
    uint32_t node;
    uint64_t key;
    uint64_t count;
    union {
        uint64_t bytes;
        struct {
            double sum;
            double min;
            double max;
        };
        struct {
            uint64_t bytes;
            uint64_t transfers;
            uint64_t ticks;
        } io;
        /* For SUM_READING, whose count is of the calls that were read. */
        struct {
            double total; /* Of ended calls. The root's is all that the thread has counted. */
            double start; /* The root's total at the open call's enter, plus the bias; or 0. */
            uint64_t settled_calls; /* The node's calls at that enter, and READING_IS_ESTIMATED. */
        };
    };
};

enum tally_wait_kind {
    WAIT_TO_SEND = 1,
    WAIT_TO_RECEIVE,
    WAIT_TO_EXCHANGE,
    WAIT_TO_MEET, /* In a collective. The ranks are all its members. */
};

#define WAIT_RANGES_MAX 8

/* World ranks, in equal steps. */
struct wait_range {
    int32_t first;
    uint32_t count;
    uint32_t stride;
};

/* Whom a call waits for, while `node` is open and was entered at `start_ticks`. */
struct tally_wait {
    uint32_t node;
    uint32_t kind;
    uint64_t start_ticks;
    uint64_t communicator;
    uint32_t number;      /* Of a collective. */
    uint32_t range_count; /* 0 if they are not known, or do not fit. */
    struct wait_range ranges[WAIT_RANGES_MAX];
};
