/* Opening and closing calls in every case. */
#include "agent/calls.h"

#include "agent/budget.h"
#include "agent/functions.h"
#include "agent/names.h"
#include "agent/paths.h"
#include "agent/process.h"
#include "agent/readings.h"
#include "agent/spans.h"
#include "agent/timeline.h"

static bool is_paused(const struct thread *thread)
{
    return thread_pause_state(thread) & PAUSE_REASONS;
}

static bool is_recursive(const struct thread *thread, const struct frame *frame)
{
    uint32_t name = thread->nodes[frame->node].name;

    while (--frame > thread->frames) {
        if (thread->nodes[frame->node].name == name)
            return true;
    }
    return false;
}

static void start_timing(struct thread *thread, struct frame *frame, uint64_t ticks)
{
    struct tally_node *tally = thread_tally(thread, frame->node);

    /* With no path, a reader could not tell that a call's time is already in an outer one's. */
    if (tally->total_ticks < 0 ||
        (paths_is_by_name(thread, frame->node) && is_recursive(thread, frame)))
        return;
    frame->flags |= FRAME_TIMED;
    frame->start_ticks = tally->start_ticks = pause_clock(thread_pause_state(thread), ticks);
    tally->total_ticks -= (int64_t)frame->start_ticks;
}

/* `now` is on the pause clock. `whole` is false if the call goes on elsewhere. */
static void stop_timing(struct thread *thread, const struct frame *frame, uint64_t now, bool whole)
{
    struct tally_node *tally = thread_tally(thread, frame->node);
    uint64_t end = MAX(now, tally->start_ticks);
    uint64_t duration = now - MIN(now, frame->start_ticks);
    uint64_t others = frame->weight > 1 ? frame->weight - 1 : 0;

    /* The calls that a thinned one stands for did not have to read the clock. */
    uint64_t estimate = others * (duration - MIN(duration, process.clock_cost_ticks));
    tally->total_ticks += (int64_t)(end + estimate);
    tally->estimated_calls += others;
    if (whole && !(frame->flags & FRAME_UNCOUNTED))
        calls_note_duration(tally, duration);
}

/* Gives a frame from the short way the fields that it skipped. */
static void make_careful(struct thread *thread, struct frame *frame)
{
    if (frame->flags & FRAME_CAREFUL)
        return;
    frame->flags |= FRAME_CAREFUL;
    frame->start_ticks = thread_tally(thread, frame->node)->start_ticks;
    frame->weight = 0;
}

AGENT_RARE bool calls_count_captured(void)
{
    struct segment_header *header = process.segment.header;
    uint64_t number = ++header->capture_calls;

    if (number == process.settings.capture_first)
        pause_set(&header->pause, PAUSE_BY_PROGRAM, false, process_ticks());
    return number == process.settings.capture_last;
}

/* Counts and starts the frame above the top, whose key, anchor, origin and node are set. */
static void open_call(struct thread *thread)
{
    struct frame *frame = thread->top + 1;
    struct node *node = &thread->nodes[frame->node];
    struct tally_node *tally = thread_tally(thread, frame->node);

    if (UNLIKELY(thread->awaits_readings) &&
        segment_names(process.segment.header)[node->name].kind != NAME_IO)
        readings_start(thread);
    frame->flags = FRAME_CAREFUL | (paths_is_by_name(thread, frame->node) ? FRAME_RESTATE : 0);
    frame->weight = 0;
    if (names_is_captured(node->name) && !(frame->key & KEY_SPAN) && calls_count_captured())
        frame->flags |= FRAME_CAPTURE_END;

    if (is_paused(thread)) {
        frame->flags |= FRAME_UNCOUNTED | FRAME_RESTATE;
        if (thread->readings)
            readings_resume(thread, frame);
        start_timing(thread, frame, process_ticks());
    } else if (++tally->calls < node->mode && node->mode >= MODE_THINNED_MIN) {
        frame->flags &= ~(uint32_t)FRAME_RESTATE;
    } else if (node->mode >= MODE_THINNED_MIN) {
        frame->weight = budget_take_turn(thread, frame->node, tally->calls);
        if (thread->readings)
            readings_enter(thread, frame);
        start_timing(thread, frame, process_ticks());
    } else {
        if (thread->readings)
            readings_enter(thread, frame);

        uint64_t ticks = process_ticks();
        start_timing(thread, frame, ticks);
        if (!node_is_unlisted(node)) {
            frame->flags |= FRAME_LISTED;
            timeline_add(thread, RING_ENTER, frame->node, thread->top->node, ticks);
        }
    }
    calls_set_top(thread, frame, frame->node);
}

static void close_call(struct thread *thread, uint64_t ticks, bool whole)
{
    struct frame *frame = thread->top;

    /* A handler on a stack that could not be told from the thread's own may have closed it. */
    if (frame == thread->frames)
        return;
    make_careful(thread, frame);
    if (frame->flags & FRAME_READ && thread->readings)
        readings_leave(thread, frame);
    calls_set_top(thread, frame - 1, frame[-1].node);
    if (frame == thread->switched)
        thread->switched = NULL;
    if (!frame->key)
        thread->excess = 0;

    uint64_t now = pause_clock(thread_pause_state(thread), ticks);
    bool is_over = !(frame->key & KEY_SPAN) || spans_hold(frame->key, &now);
    if (frame->flags & FRAME_TIMED)
        stop_timing(thread, frame, now, whole && is_over);
    if (frame->key & KEY_SPAN)
        spans_let_go(frame->key, now, whole);
    if (frame->flags & FRAME_LISTED)
        timeline_add(thread, RING_LEAVE, frame->node, frame->node, ticks);
    if (frame->flags & FRAME_RESTATE && !is_paused(thread))
        timeline_restate(thread, ticks);
    if (frame->flags & FRAME_CAPTURE_END && whole)
        pause_set(&process.segment.header->pause, PAUSE_BY_PROGRAM, true, ticks);
}

void calls_close_above(struct thread *thread, const struct frame *frame)
{
    if (thread->top <= frame)
        return;

    uint64_t ticks = process_ticks();
    while (thread->top > frame)
        close_call(thread, ticks, true);
}

/* Opens a call that began earlier, under what is now the top. It is not counted again. */
static void resume_call(struct thread *thread, struct frame old, uint32_t name, uint64_t ticks)
{
    struct frame *frame = thread->top + 1;

    *frame = (struct frame){
        .key = old.key,
        .anchor = old.key & KEY_REGION ? thread->top->anchor : old.anchor,
        .origin = old.origin,
        .node = paths_child(thread, thread->top->node, name),
        .flags =
            FRAME_CAREFUL | FRAME_RESTATE | (old.flags & (FRAME_UNCOUNTED | FRAME_CAPTURE_END)),
    };
    if (old.flags & FRAME_READ && thread->readings)
        readings_resume(thread, frame);
    if (old.flags & FRAME_TIMED) {
        start_timing(thread, frame, ticks);
        frame->start_ticks = old.start_ticks;
    }
    calls_set_top(thread, frame, frame->node);
}

/* The calls inside it go on under its parent. */
static void close_at(struct thread *thread, struct frame *left, uint64_t ticks)
{
    struct frame *top = thread->top;

    while (thread->top >= left)
        close_call(thread, ticks, thread->top == left);
    for (struct frame *frame = left + 1; frame <= top; frame++)
        resume_call(thread, *frame, thread->nodes[frame->node].name, ticks);
    if (left != top && !is_paused(thread))
        timeline_restate(thread, ticks);
}

void calls_close(struct thread *thread, struct frame *left)
{
    close_at(thread, left, process_ticks());
}

uint64_t calls_leave_team(struct thread *thread)
{
    struct openmp_end *end = &thread->slot->team_end;
    const _Atomic uint64_t *pause = thread->pause;
    uint64_t ticks = end->ticks;

    /* The calls end as they would have then, whatever pauses have come since. */
    if (ticks)
        thread->pause = &end->pause_state;
    else
        ticks = process_ticks();
    for (struct frame *frame = thread->top; frame > thread->frames; frame--) {
        if (frame->key & KEY_RANGE && names_kind((uint32_t)frame->key) == NAME_OPENMP)
            close_at(thread, frame, ticks);
    }
    thread->pause = pause;
    atomic_store_explicit(&end->ticks, 0, memory_order_release);
    return ticks;
}

AGENT_RARE void calls_inherit(struct thread *thread, const struct thread *parent)
{
    uint64_t ticks = process_ticks();

    for (const struct frame *old = parent->frames + 1; old <= parent->top && old->key; old++) {
        struct frame frame = *old;

        frame.flags = FRAME_TIMED | FRAME_UNCOUNTED | FRAME_READ;
        if (!(frame.key & KEY_SPAN))
            resume_call(thread, frame, parent->nodes[old->node].name, ticks);
    }
    timeline_restate(thread, ticks);
}

/* Frames with no key stand for no call: a switch of stacks, or all the calls past the cap. */
static void open_keyless(struct thread *thread, uint32_t node, uintptr_t anchor)
{
    struct frame *frame = thread->top + 1;

    *frame = (struct frame){.anchor = anchor, .node = node, .flags = FRAME_CAREFUL};
    calls_set_top(thread, frame, node);
}

AGENT_RARE void calls_open_switched(struct thread *thread)
{
    if (thread->excess)
        return;
    open_keyless(thread, TALLY_SWITCHED, UINTPTR_MAX);
    thread->switched = thread->top;
    thread->top->flags |= FRAME_RESTATE;
    if (!is_paused(thread))
        timeline_restate(thread, process_ticks());
}

AGENT_RARE void calls_repair(struct thread *thread)
{
    uint32_t node = thread->top[1].node;
    struct tally_node *tally = thread_tally(thread, node);

    calls_set_top(thread, thread->top, thread->top->node);
    for (const struct frame *frame = thread->top; frame > thread->frames; frame--) {
        if (frame->node == node)
            return;
    }
    if (tally->total_ticks < 0)
        tally->total_ticks += (int64_t)tally->start_ticks;
}

static uint32_t name_of(uint64_t key)
{
    if (!(key & (KEY_REGION | KEY_SCOPED)))
        return key & KEY_TEXT ? function_name_from_text((const char *)(key ^ KEY_TEXT))
                              : function_name(key);

    enum name_kind kind = names_kind((uint32_t)key);
    bool callable = kind == NAME_REGION || kind == NAME_OPENMP || name_kind_has_callers(kind) ||
                    (uint32_t)key == NAME_OTHER;
    return callable ? (uint32_t)key : NAME_NULL;
}

/* An MPI or I/O call has a name for each place that calls it, and so a node for each. */
static uint32_t name_with_caller(uint32_t name, uintptr_t call_site)
{
    uint32_t called = names_intern(&(struct name_key){
        .kind = names_kind(name),
        .module = name,
        .value = function_name(call_site - 1),
    });

    return called == NAME_OTHER ? name : called;
}

static void count_loosely(uint32_t name)
{
    if (!(process.segment.header->pause.state & PAUSE_REASONS))
        names_shared(name)->loose_calls++;
}

static void remember_edge(struct thread *thread, const struct call *call, bool inlined)
{
    const struct frame *frame = thread->top + 1;
    uint32_t parent = thread->top->node;
    uint64_t origin = call_origin(call->call_site, call->hook_site);
    uint64_t offset = call->key & KEY_REGION ? 0 : call->anchor - call->stack_pointer;
    struct edge *set = calls_edge_set(thread, call->key, origin, parent);

    if (paths_is_by_name(thread, frame->node) || offset >= UINT32_MAX)
        return;
    if (!calls_edge_is(set, call->key, origin, parent))
        set[1] = set[0];
    set[0] = (struct edge){
        call->key, origin, parent, frame->node, (uint32_t)offset, (uint32_t)offset + !inlined,
    };
}

void calls_open(struct thread *thread, struct call *call, uint32_t name)
{
    if (thread->excess && call->stack_pointer < thread->top->anchor) {
        thread->excess++;
        count_loosely(name);
        return;
    }

    bool inlined = stack_settle(thread, call);
    if (thread->top >= thread->frames + THREAD_FRAMES_MAX) {
        open_keyless(thread, TALLY_OTHER, call->anchor);
        thread->excess = 1;
        count_loosely(name);
        return;
    }
    thread->top[1] = (struct frame){
        .key = call->key,
        .anchor = call->anchor,
        .origin = call->key & KEY_REGION ? call->stack_pointer
                                         : call_origin(call->call_site, call->hook_site),
        .node = paths_child(thread, thread->top->node, name),
    };
    remember_edge(thread, call, inlined);
    open_call(thread);
}

static bool is_wanted(uint64_t key)
{
    return process_wants_regions() ||
           (key & KEY_RANGE && process_ready() && names_kind((uint32_t)key) == NAME_OPENMP) ||
           (key & KEY_SCOPED && process_ready() &&
            name_kind_has_callers(names_kind((uint32_t)key)));
}

void calls_enter(uint64_t key, uintptr_t stack_pointer, uintptr_t call_site, uintptr_t hook_site,
                 uintptr_t anchor)
{
    if (!is_wanted(key) || !process_ready())
        return;

    struct call call = {key, stack_pointer, call_site, hook_site, anchor};
    struct thread *thread = thread_acquire(stack_pointer);
    /* After a jump out of the agent, a function's frame can reach above a mark that lies in it. */
    if (!thread && !(key & KEY_REGION))
        thread = thread_acquire(anchor ? anchor : stack_find_anchor(&call));

    uint32_t name = name_of(key);
    if (thread && name_kind_has_callers(names_kind(name)))
        name = name_with_caller(name, call_site);
    if (thread && name != NAME_NULL)
        calls_open(thread, &call, name);
    else
        count_loosely(name);
    if (thread)
        thread_release(thread);
}

static bool has_region_above(const struct thread *thread, const struct frame *frame)
{
    while (++frame <= thread->top) {
        if (frame->key & (KEY_REGION | KEY_SCOPED) && !(frame->key & KEY_RANGE))
            return true;
    }
    return false;
}

static void leave_anywhere(struct thread *thread, const struct call *call)
{
    if (thread->excess && call->stack_pointer <= thread->top->anchor) {
        if (--thread->excess == 0)
            calls_close_above(thread, thread->top - 1);
        return;
    }

    struct frame *left = stack_find_left(thread, call);
    /* A function that is not open was entered on another stack, which is nobody's mistake. */
    bool named = call->key & (KEY_REGION | KEY_SCOPED) && !(call->key & KEY_RANGE);
    if (!left && named && call->key & KEY_REGION) {
        uint32_t name = name_of(call->key);

        if (name == NAME_NULL)
            count_loosely(name);
        else
            names_shared(name)->not_open++;
    } else if (left) {
        if (named && has_region_above(thread, left))
            names_shared(name_of(call->key))->out_of_order++;
        calls_close(thread, left);
    }
}

static void review_and_release(struct thread *thread, uint64_t ticks)
{
    if (ticks > thread->review_ticks) {
        budget_review(thread, ticks);
        spans_settle(thread);
    }
    thread_release(thread);
}

void calls_leave(uint64_t key, uintptr_t stack_pointer, uintptr_t call_site, uintptr_t hook_site)
{
    struct thread *thread = is_wanted(key) ? thread_acquire(stack_pointer) : NULL;

    if (thread) {
        leave_anywhere(thread, &(struct call){key, stack_pointer, call_site, hook_site, 0});
        review_and_release(thread, process_ticks());
    }
}

void calls_finish_enter(struct thread *thread)
{
    open_call(thread);
    thread_release(thread);
}

void calls_finish_leave(struct thread *thread)
{
    uint64_t ticks = process_ticks();

    close_call(thread, ticks, true);
    review_and_release(thread, ticks);
}
