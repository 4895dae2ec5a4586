/* What the agent's core offers libgptl. */
#include "agent/hot.h"
#include "agent/names.h"
#include "agent/paths.h"
#include "agent/process.h"
#include "agent/spans.h"

#pragma GCC visibility push(default)
#include "agent/module.h"
#include "agent/timers.h"
#pragma GCC visibility pop

#define KEY_TIMER (KEY_REGION | KEY_RANGE)

_Static_assert(SEGMENT_NODES_MAX <= UINT16_MAX, "a node fits in a trail");

_Static_assert(offsetof(struct tally_span, calls) == 64 &&
                   offsetof(struct tally_span, depth) == 124,
               "every libgptl finds these here");

const struct mpi_observer *perfd_timers_mpi_observer;

static _Atomic uint32_t sum_count;

void timers_forget_parent(void)
{
    sum_count = 0;
}

uint64_t perfd_timers_read_ticks(void)
{
    process_ready();
    return process_ticks();
}

/* On the long ways, the span leaves out the agent's own work. */
AGENT_NOINLINE static int begin_span(const struct timer_trail *trail, struct thread *entering)
{
    if (entering)
        calls_finish_enter(entering);
    tally_span_begin(trail->span, process_ticks());
    return 0;
}

/* A trail is to a timer what an edge is to a call, and no other timer can displace it. */
AGENT_NOINLINE static int start_anew(struct timer_trail *trail, uintptr_t stack_pointer)
{
    struct thread *thread = trail->name ? thread_acquire(stack_pointer) : NULL;

    if (thread) {
        struct call call = {.key = KEY_TIMER | trail->name, .stack_pointer = stack_pointer};

        calls_open(thread, &call, trail->name);
        if (thread->top->key == call.key && !paths_is_by_name(thread, thread->top->node)) {
            trail->thread = thread;
            trail->parent = (uint16_t)thread->top[-1].node;
            trail->node = (uint16_t)thread->top->node;
        }
        thread_release(thread);
    }
    return begin_span(trail, NULL);
}

int perfd_timers_start(struct timer_trail *trail)
{
    struct thread *thread = thread_self;
    uintptr_t stack_pointer = CALLER_STACK_POINTER();
    uint64_t ticks;

    if (UNLIKELY(thread != trail->thread) || UNLIKELY(thread->busy))
        return start_anew(trail, stack_pointer);
    thread_mark_busy(thread, stack_pointer);

    struct frame *top = thread->top;
    if (UNLIKELY(top->node != trail->parent) || UNLIKELY(stack_pointer >= top->anchor)) {
        thread_release(thread);
        return start_anew(trail, stack_pointer);
    }

    uint32_t node = trail->node;
    top[1].key = KEY_TIMER | trail->name;
    top[1].anchor = top->anchor;
    top[1].origin = stack_pointer;
    top[1].node = node;
    if (!hot_open(KEY_RANGE, thread, top + 1, node, &ticks))
        return begin_span(trail, thread);
    tally_span_begin(trail->span, ticks);
    return 0;
}

/* `leaving` is the thread, marked busy, if the timer is its innermost call; else null. */
AGENT_NOINLINE static int stop_slowly(const struct timer_trail *trail, struct thread *leaving,
                                      uintptr_t stack_pointer)
{
    tally_span_end(trail->span, process_ticks());
    if (leaving)
        calls_finish_leave(leaving);
    else if (trail->name)
        calls_leave(KEY_TIMER | trail->name, stack_pointer, CALLER_ADDRESS(), 0);
    return 0;
}

int perfd_timers_stop(const struct timer_trail *trail)
{
    struct thread *thread = thread_self;
    uintptr_t stack_pointer = CALLER_STACK_POINTER();
    uint64_t ticks;

    if (UNLIKELY(thread->busy))
        return stop_slowly(trail, NULL, stack_pointer);
    thread_mark_busy(thread, stack_pointer);

    struct frame *frame = thread->top;
    if (UNLIKELY(frame->key != (KEY_TIMER | trail->name))) {
        thread_release(thread);
        return stop_slowly(trail, NULL, stack_pointer);
    }
    if (!hot_close(KEY_RANGE, thread, frame, &ticks))
        return stop_slowly(trail, thread, stack_pointer);
    tally_span_end(trail->span, ticks);
    return 0;
}

bool perfd_timers_are_paused(void)
{
    return !process_ready() || process.segment.header->pause.state & PAUSE_REASONS;
}

AGENT_RARE struct tally_span *perfd_timers_add_span(uint32_t segment_version, uint32_t name,
                                                    uint32_t *index)
{
    if (!name)
        return NULL;

    bool is_possible = segment_version == SEGMENT_VERSION && name != NAME_OTHER;
    struct tally_span *span = is_possible ? spans_add_tally(name, index) : NULL;
    if (!span)
        process.segment.header->lacks_timers = true;
    return span;
}

AGENT_RARE struct tally_timer_sum *perfd_timers_add_sum(void)
{
    const struct segment *segment = &process.segment;
    uint32_t index;

    if (!segment_claim(&sum_count, 1, segment_timer_sums_max(&segment->geometry), &index)) {
        segment->header->lacks_timers = true;
        return NULL;
    }
    segment->header->timer_sum_count++;
    return &segment_timer_sums(segment->header, &segment->geometry)[index];
}

void perfd_timers_fact(const char *key, const char *value)
{
    perfd_module_fact(key, value);
}
