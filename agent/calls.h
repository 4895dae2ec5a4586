/* Opening and closing calls in every case. agent/hot.h has the short way for the usual one. */
#pragma once

#include "agent/stack.h"

static inline struct edge *calls_edge_set(struct thread *thread, uint64_t key, uint64_t origin,
                                          uint32_t parent)
{
    uint64_t place = (key ^ origin) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - THREAD_EDGE_SET_BITS);

    return &thread->edges[2 * (place + parent) % THREAD_EDGES];
}

static inline bool calls_edge_is(const struct edge *edge, uint64_t key, uint64_t origin,
                                 uint32_t parent)
{
    return LIKELY(edge->key == key) && LIKELY(edge->origin == origin) &&
           LIKELY(edge->parent == parent);
}

static inline void calls_set_top(struct thread *thread, struct frame *frame, uint32_t node)
{
    thread->top = frame;
    atomic_store_explicit(&thread->slot->open_node, node, memory_order_relaxed);
}

static inline void calls_note_duration(struct tally_node *tally, uint64_t ticks)
{
    if (UNLIKELY(~ticks > tally->inverted_min_ticks))
        tally->inverted_min_ticks = ~ticks;
    if (UNLIKELY(ticks > tally->max_ticks))
        tally->max_ticks = ticks;
}

/* The whole of an enter or a leave, on a thread that is not marked busy by this call. */
void calls_enter(uint64_t key, uintptr_t stack_pointer, uintptr_t call_site, uintptr_t hook_site,
                 uintptr_t anchor);
void calls_leave(uint64_t key, uintptr_t stack_pointer, uintptr_t call_site, uintptr_t hook_site);

/* These two finish what the short way began, and release the thread. */
void calls_finish_enter(struct thread *thread); /* The frame above the top is filled in. */
void calls_finish_leave(struct thread *thread); /* The top frame is the one that is left. */

/* These two need a thread that is marked busy. The call that ends need not be innermost. */
void calls_open(struct thread *thread, struct call *call, uint32_t name);
void calls_close(struct thread *thread, struct frame *left);

/* Closes a worker's OpenMP calls as of the end of its region, and returns that time. */
uint64_t calls_leave_team(struct thread *thread);

/* Counts a call of the region that --capture names. Returns whether its end ends the capture. */
bool calls_count_captured(void);

void calls_close_above(struct thread *thread, const struct frame *frame);
void calls_open_switched(struct thread *thread);

/* Opens, without counting them, the calls that were open when the process was forked. */
void calls_inherit(struct thread *thread, const struct thread *parent);

/* Mends an enter or leave that a signal handler interrupted and jumped out of. */
void calls_repair(struct thread *thread);
