/* Telling from stack addresses which open calls are over. */
#include "agent/stack.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "agent/calls.h"
#include "agent/process.h"

#define ANCHOR_SEARCH_BYTES (16 * KIB)
#define PROLOGUE_BYTES_MAX 256
#define UNLIMITED_STACK_BYTES (256 * GIB)

void stack_init(struct thread *thread, int32_t tid, uintptr_t stack_pointer)
{
    /* The kernel puts these bytes above the first frame of the main thread. */
    uintptr_t main_high = getauxval(AT_RANDOM);
    uintptr_t main_bytes = 0;

    if (tid == syscall(SYS_getpid))
        main_bytes = MIN(system_limit(RLIMIT_STACK), MIN(UNLIMITED_STACK_BYTES, main_high / 4));
    /* A forked child runs on the stack of the thread that forked. */
    if (main_bytes && (!process.forked || main_high - stack_pointer < main_bytes)) {
        thread->stack_high = main_high;
        thread->stack_low = main_high - main_bytes;
    } else {
        /* glibc keeps a thread's descriptor at the top of its stack. */
        thread->stack_high = (uintptr_t)pthread_self();
        thread->stack_low = 0;
    }
}

static void take_stack_low(void *context, const struct system_mapping *mapping)
{
    *(uintptr_t *)context = mapping->start;
}

static bool is_on_own_stack(struct thread *thread, uintptr_t address)
{
    if (address > thread->stack_high)
        return false;
    if (thread->stack_high - address < STACK_NEAR_BYTES)
        return true;
    if (!thread->stack_low) {
        int saved_errno = errno;
        uintptr_t low = 1;

        system_find_mapping(thread->stack_high, take_stack_low, &low);
        thread->stack_low = low;
        errno = saved_errno;
    }
    return address >= thread->stack_low;
}

static bool is_near(uintptr_t one, uintptr_t other)
{
    return MAX(one, other) - MIN(one, other) < STACK_NEAR_BYTES;
}

bool stack_has_unwound(struct thread *thread, uintptr_t earlier, uintptr_t stack_pointer)
{
    /* A handler on an alternate stack may lie above the code that it interrupted. */
    return stack_pointer >= earlier && is_on_own_stack(thread, stack_pointer);
}

/* The frames above this one are those of the stack that the thread was last seen on. */
static struct frame *floor_frame(struct thread *thread)
{
    return thread->switched ? thread->switched : thread->frames;
}

/* The innermost frame at or below `frame` that belongs to a function, or else the floor. */
static struct frame *function_frame(struct thread *thread, struct frame *frame)
{
    while (frame > floor_frame(thread) && frame->key & KEY_REGION)
        frame--;
    return frame;
}

/* Follows the thread to the stack that it is on now. */
static void follow_switch(struct thread *thread, uintptr_t stack_pointer)
{
    struct frame *function = function_frame(thread, thread->top);

    if (is_near(function->anchor, stack_pointer))
        return;
    if (is_on_own_stack(thread, stack_pointer)) {
        if (thread->switched)
            calls_close_above(thread, thread->switched - 1);
    } else if (!thread->switched) {
        calls_open_switched(thread);
    } else if (function != thread->switched) {
        calls_close_above(thread, function_frame(thread, thread->switched));
    }
}

/* Closes the functions whose frames lie below the stack pointer, and the regions inside them. */
static void close_unwound(struct thread *thread, uintptr_t stack_pointer)
{
    struct frame *frame = thread->top;

    while (frame->anchor <= stack_pointer)
        frame--;
    calls_close_above(thread, frame);
}

/*
 * Looks for the calling function's return address on the stack. An old copy of it can make the
 * anchor too low, which may hide a lost exit for a while but never ends a call too soon.
 */
__attribute__((no_sanitize("address"))) static uintptr_t find_anchor(const struct call *call)
{
    const uintptr_t *words = (const uintptr_t *)call->stack_pointer;

    for (size_t i = 0; call->call_site && i < ANCHOR_SEARCH_BYTES / sizeof(*words); i++) {
        if (((words[i] ^ call->call_site) & STACK_ADDRESS_MASK) == 0)
            return (uintptr_t)&words[i + 1];
    }
    return (uintptr_t)&words[1];
}

/* Whether the hook was called from the function's own prologue, and not from an inlined copy. */
static bool is_own_prologue(const struct call *call, const struct frame *enclosing)
{
    uint64_t distance = call->hook_site - call->key;
    uint16_t enclosing_hook_site = (uint16_t)(enclosing->origin >> 48);

    return distance < PROLOGUE_BYTES_MAX && (uint16_t)(enclosing_hook_site - call->key) >= distance;
}

/* For a call with the same stack frame and return address as `frame`: inlined there, or new? */
static bool is_inlined_in(const struct call *call, const struct frame *frame)
{
    uint64_t origin = call_origin(call->call_site, call->hook_site);

    if ((frame->origin ^ origin) & STACK_ADDRESS_MASK || is_own_prologue(call, frame))
        return false;
    for (const struct frame *open = frame; open->anchor == frame->anchor; open--) {
        if (open->key == call->key && open->origin == origin)
            return false;
    }
    return true;
}

bool stack_settle(struct thread *thread, struct call *call)
{
    follow_switch(thread, call->stack_pointer);
    close_unwound(thread, call->stack_pointer);
    if (call->key & KEY_REGION) {
        call->anchor = thread->top->anchor;
        return false;
    }

    if (!call->anchor)
        call->anchor = find_anchor(call);
    while (call->anchor >= thread->top->anchor) {
        struct frame *function = function_frame(thread, thread->top);

        if (is_inlined_in(call, function)) {
            call->anchor = function->anchor;
            return true;
        }
        calls_close_above(thread, function - 1);
    }
    return false;
}

/* GCC jumps to the exit hook when it can, so that the function's own frame is already gone. */
static struct frame *find_tail_called(struct thread *thread, const struct call *call)
{
    struct frame *left = NULL;

    for (struct frame *frame = thread->top; frame->anchor <= call->stack_pointer; frame--) {
        if (frame->key == call->key)
            left = frame;
    }
    return left;
}

/* A region above the one that is left was jumped out of if it began deeper in the stack. */
static bool outlives(const struct frame *frame, const struct frame *left, const struct call *call)
{
    if (left->key & (KEY_REGION | KEY_SCOPED) && frame->key & KEY_REGION)
        return frame->origin >= call->stack_pointer;
    return frame->key & KEY_REGION || (left->key & KEY_REGION && frame->key);
}

struct frame *stack_find_left(struct thread *thread, const struct call *call)
{
    struct frame *left = NULL;

    follow_switch(thread, call->stack_pointer);
    if (call->hook_site == call->call_site)
        left = find_tail_called(thread, call);
    if (!left) {
        struct frame *floor = call->key & KEY_REGION ? thread->frames : floor_frame(thread);

        for (left = thread->top; left > floor; left--) {
            bool alive = left->anchor > call->stack_pointer || call->key & KEY_REGION;

            if (left->key == call->key && alive)
                break;
        }
        if (left == floor) {
            close_unwound(thread, call->stack_pointer);
            return NULL;
        }
    }

    struct frame *kept = left;
    while (kept < thread->top && outlives(kept + 1, left, call) &&
           (kept[1].key & KEY_REGION || kept[1].anchor > call->stack_pointer))
        kept++;
    calls_close_above(thread, kept);
    return left;
}
