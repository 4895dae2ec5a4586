/*
 * What each thread did of late, and why one was later than another.
 *
 * Two threads were last level when one waited for the other, or both for a collective. If one is
 * now late by some time, it has spent just that much more than the other since then. The places
 * where it spent more are the causes. Where it spent more on waiting, the causes are its waits'.
 */
#pragma once

#include "cli/profile/profile.h"

#define HISTORY_CAUSES_MAX 4
#define HISTORY_PEERS 16

/* Time that a thread spent at a place, some time within a span. */
struct episode {
    struct span span;
    uint64_t time_ns;
    uint32_t place;
    uint32_t culprit; /* For a wait, the thread whose place it is; else PROFILE_NONE. */
};

/* When all members of a communicator were last together. */
struct level {
    uint64_t communicator;
    uint64_t time_ns;
};

struct history {
    struct episode *episodes; /* A ring. */
    uint32_t capacity;
    uint32_t first;
    uint32_t count;
    uint64_t known_since_ns;
    uint64_t world_ns; /* When it was last level with all ranks. */
    struct level level;
    struct {
        uint32_t thread;
        uint64_t time_ns;
    } peers[HISTORY_PEERS];
};

struct excess {
    uint32_t place;
    uint32_t culprit;
    int64_t time_ns;
};

struct histories {
    const struct tree *places;
    struct history *threads;
    size_t thread_count;
    ARRAY(struct excess) own; /* What one comparison has found so far, like the next. */
    ARRAY(struct excess) inherited;
    ARRAY(uint32_t) own_indexes; /* By place: where it may be in `own`. */
};

void histories_init(struct histories *histories, const struct tree *places, size_t thread_count);
void histories_finish(struct histories *histories);

/* Hints that the thread's latest episodes will soon be used. */
void histories_prefetch(const struct histories *histories, uint32_t thread, uint32_t count);

void histories_add(struct histories *histories, uint32_t thread, const struct episode *episode);
void histories_level(struct histories *histories, uint32_t thread, struct level level,
                     bool with_all);
void histories_forget(struct histories *histories, uint32_t thread, uint64_t time_ns);

/* Splits a wait among its causes, each as an episode of the waiter. Returns how many there are. */
size_t histories_explain(struct histories *histories, uint32_t waiter, uint32_t late,
                         struct span wait, uint64_t communicator, struct episode *causes);
