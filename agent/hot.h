/*
 * The hot path: an enter and a leave in the usual case. The call has been seen from here before, it
 * nests where it should, and the ring has room. Anything else goes to agent/calls.h by a jump.
 */
#pragma once

#include "agent/calls.h"
#include "shared/segment/clock.h"

/* In an entry point of the agent: its caller's stack pointer, and where it returns to. */
#define CALLER_STACK_POINTER() ((uintptr_t)__builtin_dwarf_cfa())
#define CALLER_ADDRESS() ((uintptr_t)__builtin_return_address(0))

/*
 * Opens the frame above the top, which is filled in up to its node, and releases the thread.
 * Returns false, with nothing done, if that takes calls_finish_enter(). `kind` is the key's KEY_
 * bit, or 0. It is a constant, so that each entry point gets its own code. A range always gets
 * `ticks`.
 */
HOT_INLINE bool hot_open(uint64_t kind, struct thread *thread, struct frame *frame, uint32_t node,
                         uint64_t *ticks)
{
    struct tally_node *tally = thread_tally(thread, node);
    uint64_t pause = thread_pause_state(thread);
    uint64_t mode = thread->nodes[node].mode;
    uint64_t calls = tally->calls + 1;

    if (UNLIKELY(pause & PAUSE_REASONS))
        return false;
    if (kind ? kind != KEY_RANGE && UNLIKELY(calls < mode && mode >= MODE_THINNED_MIN)
             : LIKELY(calls < mode) && LIKELY(mode >= MODE_THINNED_MIN)) {
        tally->calls = calls;
        frame->flags = 0;
        calls_set_top(thread, frame, node);
        thread_release(thread);
        return true;
    }
    if (UNLIKELY(mode > MODE_UNLISTED) ||
        (mode == MODE_LISTED && UNLIKELY(!ring_reserve(&thread->ring, 1))))
        return false;

    *ticks = clock_read_counter();
    uint64_t start = *ticks - pause_lag_ticks(pause);
    tally->calls = calls;
    tally->start_ticks = start;
    tally->total_ticks -= (int64_t)start;
    frame->flags = mode == MODE_LISTED ? FRAME_TIMED | FRAME_LISTED : FRAME_TIMED;
    if (LIKELY(mode == MODE_LISTED)) {
        ring_put(&thread->ring, 0, ring_word(RING_ENTER, node, *ticks));
        ring_commit(&thread->ring, 1);
        ring_prefetch(&thread->ring);
    }
    calls_set_top(thread, frame, node);
    thread_release(thread);
    return true;
}

HOT_INLINE void hot_enter(uint64_t kind, uint64_t key, uintptr_t stack_pointer, uintptr_t call_site,
                          uintptr_t hook_site, uintptr_t anchor)
{
    struct thread *thread = thread_self;

    if (UNLIKELY(thread->busy))
        return calls_enter(key, stack_pointer, call_site, hook_site, anchor);
    thread_mark_busy(thread, stack_pointer);

    struct frame *top = thread->top;
    uint64_t origin = call_origin(call_site, hook_site);
    const struct edge *edge = calls_edge_set(thread, key, origin, top->node);
    if ((UNLIKELY(!calls_edge_is(edge, key, origin, top->node)) &&
         !calls_edge_is(++edge, key, origin, top->node)) ||
        UNLIKELY(stack_pointer + edge->reach > top->anchor)) {
        thread_release(thread);
        return calls_enter(key, stack_pointer, call_site, hook_site, anchor);
    }

    struct frame *frame = top + 1;
    uint32_t node = edge->node;
    frame->key = key;
    frame->anchor = kind == KEY_REGION ? top->anchor : stack_pointer + edge->anchor_offset;
    frame->origin = kind == KEY_REGION ? stack_pointer : origin;
    frame->node = node;
    if (!hot_open(kind, thread, frame, node, &(uint64_t){0}))
        calls_finish_enter(thread);
}

/* The same for closing the top frame, and calls_finish_leave(). */
HOT_INLINE bool hot_close(uint64_t kind, struct thread *thread, struct frame *frame,
                          uint64_t *ticks)
{
    uint32_t flags = frame->flags;

    if (kind ? UNLIKELY(!flags) : LIKELY(!flags)) {
        if (kind == KEY_RANGE)
            return false;
        calls_set_top(thread, frame - 1, frame[-1].node);
        thread_release(thread);
        return true;
    }

    uint64_t pause = thread_pause_state(thread);
    if (UNLIKELY(flags & FRAME_CAREFUL) || UNLIKELY(pause & PAUSE_REASONS) ||
        (flags & FRAME_LISTED && UNLIKELY(!ring_reserve(&thread->ring, 1))))
        return false;

    *ticks = clock_read_counter();
    uint64_t end = *ticks - pause_lag_ticks(pause);
    struct tally_node *tally = thread_tally(thread, frame->node);
    if (UNLIKELY(*ticks > thread->review_ticks) || UNLIKELY(end < tally->start_ticks))
        return false;

    calls_set_top(thread, frame - 1, frame[-1].node);
    tally->total_ticks += (int64_t)end;
    calls_note_duration(tally, end - tally->start_ticks);
    if (LIKELY(flags & FRAME_LISTED)) {
        ring_put(&thread->ring, 0, ring_word(RING_LEAVE, frame->node, *ticks));
        ring_commit(&thread->ring, 1);
    }
    thread_release(thread);
    return true;
}

HOT_INLINE void hot_leave(uint64_t kind, uint64_t key, uintptr_t stack_pointer, uintptr_t call_site,
                          uintptr_t hook_site)
{
    struct thread *thread = thread_self;

    if (UNLIKELY(thread->busy))
        return calls_leave(key, stack_pointer, call_site, hook_site);
    thread_mark_busy(thread, stack_pointer);

    struct frame *frame = thread->top;
    if (UNLIKELY(frame->key != key) ||
        (!kind && UNLIKELY(frame->anchor - stack_pointer >= STACK_NEAR_BYTES))) {
        thread_release(thread);
        return calls_leave(key, stack_pointer, call_site, hook_site);
    }
    if (!hot_close(kind, thread, frame, &(uint64_t){0}))
        calls_finish_leave(thread);
}

/* A function's anchor lies above its frame pointer and its return address. */
HOT_INLINE void hot_enter_scoped(uint32_t name, uintptr_t stack_pointer, const void *frame,
                                 const void *call_site, uintptr_t hook_site)
{
    hot_enter(KEY_SCOPED, KEY_SCOPED | name, stack_pointer, (uintptr_t)call_site, hook_site,
              (uintptr_t)frame + 2 * sizeof(uintptr_t));
}
