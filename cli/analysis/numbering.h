/*
 * After `perfd attach --inject`, each rank has begun to count messages and collectives at a moment
 * of its own. A first pass over the timeline learns by how much the counts differ, from the rule
 * that nothing ends before what it needs has begun. That is exact for a channel which has once been
 * empty; in one that never was, a receive is paired with too late a send.
 *
 * Senders lead their receivers, and in a communicator the first member seen leads the others.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct numbering;

struct operation {
    uint64_t series; /* A channel or a communicator. */
    uint64_t number;
    uint32_t thread;
    int32_t member;
    int32_t leader;      /* Negative if any member may be. */
    bool follows_leader; /* It cannot end before the leader's has begun. */
};

struct numbering *numbering_create(void);
void numbering_destroy(struct numbering *numbering);

/* Until then, it must be told of starts and ends in the order of their times. */
void numbering_end_learning(struct numbering *numbering);

/* Takes an operation as its call starts. After the learning, it returns the leader's number. */
uint64_t numbering_take(struct numbering *numbering, const struct operation *operation);
/* The thread's call has ended. */
void numbering_leave(struct numbering *numbering, uint32_t thread);
