/*
 * Why ranks wait. One pass over the timeline pairs each message and collective with its other side,
 * measures who waited for whom, and traces each wait back to the code that made its cause late.
 * docs/waits.md describes the method.
 */
#pragma once

#include "cli/profile/replay.h"

/* With thousands of threads, little of one's state is still in a cache when its turn comes. */
static inline void prefetch_object(const void *object, size_t size)
{
    for (size_t offset = 0; object && offset < size + 63; offset += 64)
        __builtin_prefetch((const char *)object + MIN(offset, size - 1));
    /* GCC drops the calls of a function that does nothing but prefetch. */
    __asm__ volatile("");
}

enum wait_kind {
    WAIT_LATE_SENDER,
    WAIT_LATE_RECEIVER,
    WAIT_COLLECTIVE,
};

/* A place is a node of the analysis's tree: a measured path, a sampled stack or a call site. */
struct wait {
    enum wait_kind kind;
    int32_t rank;
    uint32_t place;
    int32_t cause_rank; /* -1 past the cap on rows. */
    uint32_t cause_place;
    uint64_t wait_ns;
};

struct rank_time {
    int32_t rank;
    uint32_t place;
    uint64_t time_ns;
};

typedef ARRAY(struct rank_time) rank_time_list;

/* How many there were by the totals, and how many were paired. Collectives count on each rank. */
struct pairing {
    uint64_t messages;
    uint64_t matched_messages;
    uint64_t collectives;
    uint64_t matched_collectives;
    uint64_t violations; /* Those that end before what they need begins, by another host's clock. */
};

/* Its lists start with the longest time. */
struct analysis {
    struct tree places;
    ARRAY(struct wait) waits;
    rank_time_list causes; /* The same waits, by their cause alone. */
    rank_time_list critical_path;
    struct pairing pairing;
};

/* One call's wait, cut to the window, with the largest of its causes. */
struct observed_wait {
    enum wait_kind kind;
    uint32_t thread;
    struct span span;
    uint32_t cause_thread;
    uint32_t cause_name; /* Of the innermost frame or call of its place. */
};

/* A message whose two sides were paired, in the window or not. */
struct observed_message {
    uint32_t sender; /* A thread, like the next. */
    uint32_t receiver;
    uint64_t sent_ns;    /* When the call that sent it began. */
    struct span receive; /* The call that completed it. */
    uint64_t bytes;
};

/* Is told of what the analysis adds up, one by one. Each thread's come in order of time. */
struct analysis_observer {
    void (*take_wait)(void *context, const struct observed_wait *wait);
    void (*take_message)(void *context, const struct observed_message *message);
    void (*advance)(void *context, double done);
    void *context;
};

struct analysis_request {
    struct window window;
    bool wants_critical_path;                 /* It may need a temporary file. */
    const struct analysis_observer *observer; /* Or null. */
};

int analysis_run(struct profile *profile, const struct analysis_request *request,
                 struct analysis *analysis, struct error *error);
void analysis_finish(struct analysis *analysis);

/* How many events a run would have to read. */
uint64_t analysis_event_count(const struct profile *profile);

/* The share of all messages and collectives that were paired; 1 if there were none. */
double analysis_coverage(const struct analysis *analysis);
