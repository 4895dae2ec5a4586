/* What views add up: a profile's totals, or the same for a window of its timeline. */
#pragma once

#include <stdbool.h>

#include "cli/profile/span.h"
#include "proto/perfd.pb-c.h"

struct profile;

/* A place in sampled code. */
struct frame {
    uint32_t stack;
    uint32_t location;
};

/* Who measured something, and where. */
struct origin {
    uint32_t thread;
    uint32_t path;
    uint32_t interval; /* 0 unless the timeline was replayed by intervals. */
};

/* One per origin. */
struct call {
    struct origin origin;
    bool timed;
    bool estimated;
    bool self_estimated; /* Its own time or a child's is estimated. */
    uint64_t calls;
    uint64_t open;
    uint64_t total_ns;
    uint64_t self_ns;
    uint64_t min_ns; /* Valid if max_ns is not 0. */
    uint64_t max_ns;
};

struct sample {
    struct origin origin;
    uint32_t stack; /* Of real functions alone, like the location. */
    uint32_t location;
    uint64_t samples;
    uint64_t cpu_ns;
    struct frame inner; /* The same, with the inlined functions. */
};

struct traffic {
    struct origin origin;
    Perfd__V1__TrafficTotal__Kind kind;
    int32_t peer; /* Or -1. */
    uint64_t count;
    uint64_t bytes;
};

struct counter {
    struct origin origin;
    uint32_t name;
    bool added;
    uint64_t count;
    double sum;
    double min;
    double max;
    bool read; /* See perfd.v1.CounterTotal. */
    bool estimated;
};

/* perfd.v1.IoTotal explains the fields. */
struct io {
    struct origin origin;
    uint32_t file;   /* A name. */
    uint32_t caller; /* The function that makes the call, or NAME_UNKNOWN. */
    bool is_write;
    bool is_tiny;
    uint64_t calls;
    uint64_t transfers;
    uint64_t bytes;
    uint64_t time_ns;
};

/* As perfd.v1.SchedTotal.State. */
enum spell_state {
    SPELL_RUNNING,
    SPELL_RUNNABLE,
    SPELL_BLOCKED,
};

/* The time in one state of the scheduler. */
struct spell {
    struct origin origin;
    enum spell_state state;
    uint32_t subject; /* A CPU; a thief or PROFILE_NONE; or a perfd.v1.SchedTotal.Block. */
    uint64_t time_ns;
    uint64_t preemptions;
    uint64_t migrations;
};

typedef ARRAY(struct spell) spell_list;

/* As perfd.v1.GpuTotal.Kind. A settled profile has no GPU_WORK_IDLE_SAMPLE. */
enum gpu_work_kind {
    GPU_WORK_KERNEL,
    GPU_WORK_COMMUNICATION,
    GPU_WORK_COPY,
    GPU_WORK_SET,
    GPU_WORK_IDLE,
    GPU_WORK_IDLE_SAMPLE,
    GPU_WORK_CALL,
    GPU_WORK_SYNC,
    GPU_WORK_OVERHEAD,
};

/* perfd.v1.GpuTotal explains the fields. */
struct gpu_work {
    struct origin origin;
    enum gpu_work_kind kind;
    uint32_t stack;
    uint32_t name;
    uint32_t device; /* Or PROFILE_NONE, like the next. */
    uint32_t shape;
    uint32_t stream;
    bool is_pageable;
    uint64_t count;
    uint64_t time_ns;
    uint64_t bytes;
    uint64_t max_ns;
    uint64_t graph_count;
    uint64_t guessed_count;
    uint64_t tiny_count;
    uint64_t starved_ns;
};

/* The readings of a series in one interval. All zeros is an empty one. See series.h. */
struct series_sum {
    uint32_t series;
    uint32_t interval;
    bool known;
    uint64_t count;
    double sum; /* Of the amounts, or of each level times the seconds for which it held. */
    double min; /* Of a level. */
    double max;
    double covered_ns;
    double spanned_ns; /* The same, with pauses and holes. */
    struct span extent;
};

/* What views add up. The lists with origins, but the last, go by rank, thread and interval. */
struct measures {
    ARRAY(struct call) calls;
    ARRAY(struct sample) samples;
    ARRAY(struct traffic) traffic;
    ARRAY(struct counter) counters;
    ARRAY(struct io) io;
    ARRAY(struct series_sum) series;
    spell_list spells;
    ARRAY(struct gpu_work) gpu_work;
};

/* Sorts the lists, merges calls of one origin, fits estimates into their parents, sets self_ns. */
void measures_settle(struct profile *profile);
void measures_finish(struct measures *measures);

/* Adds the counts, times and extremes of `call` to `sum`. */
void call_add(struct call *sum, const struct call *call);
void counter_add(struct counter *sum, const struct counter *counter);

static inline bool traffic_is_sent(const struct traffic *traffic)
{
    return traffic->kind == PERFD__V1__TRAFFIC_TOTAL__KIND__SENT ||
           traffic->kind == PERFD__V1__TRAFFIC_TOTAL__KIND__COLLECTIVE_SENT;
}

static inline bool traffic_is_received(const struct traffic *traffic)
{
    return traffic->kind == PERFD__V1__TRAFFIC_TOTAL__KIND__RECEIVED ||
           traffic->kind == PERFD__V1__TRAFFIC_TOTAL__KIND__COLLECTIVE_RECEIVED;
}
