/* Telling from stack addresses which open calls are over. */
#include "agent/stack.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "agent/calls.h"
#include "agent/process.h"

#define ANCHOR_SEARCH_BYTES (16 * KIB)
#define CHECKED_FRAMES_MAX 16
#define PROLOGUE_BYTES_MAX 256
#define SMALLEST_STACK_BYTES (12 * KIB) /* Below the descriptor of a thread. */
#define UNLIMITED_STACK_BYTES (256 * GIB)

AGENT_RARE void stack_init(struct thread *thread, int32_t tid, uintptr_t stack_pointer)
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
    if (thread->stack_high - address < SMALLEST_STACK_BYTES)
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

/*
 * The alternate stack that holds this address, or one of size 0. It can be an array on the
 * thread's own stack, so only the kernel can tell. It is asked only when exits seem to be lost.
 */
static stack_t find_signal_stack(uintptr_t stack_pointer)
{
    int saved_errno = errno;
    stack_t stack = {0};

    syscall(SYS_sigaltstack, NULL, &stack);
    errno = saved_errno;
    return stack_pointer - (uintptr_t)stack.ss_sp < stack.ss_size ? stack : (stack_t){0};
}

bool stack_has_unwound(struct thread *thread, uintptr_t earlier, uintptr_t stack_pointer)
{
    /* A handler on an alternate stack may lie above the code that it interrupted. */
    return stack_pointer >= earlier && is_on_own_stack(thread, stack_pointer) &&
           !find_signal_stack(stack_pointer).ss_size;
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

/* Returns whether this is a handler on a stack of its own, above the calls that it interrupted. */
static bool follow_handler(struct thread *thread, uintptr_t stack_pointer)
{
    if (thread->switched && thread->signal_stack_bytes) {
        if (stack_pointer - thread->signal_stack < thread->signal_stack_bytes)
            return true;
        calls_close_above(thread, thread->switched - 1);
    }
    thread->signal_stack_bytes = 0;
    if (thread->switched || stack_pointer <= thread->top->anchor)
        return false;

    stack_t stack = find_signal_stack(stack_pointer);
    thread->signal_stack = (uintptr_t)stack.ss_sp;
    thread->signal_stack_bytes = stack.ss_size;
    if (stack.ss_size)
        calls_open_switched(thread);
    return stack.ss_size;
}

/* Follows the thread to the stack that it is on now. */
static void follow_switch(struct thread *thread, uintptr_t stack_pointer)
{
    if (follow_handler(thread, stack_pointer))
        return;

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

__attribute__((no_sanitize("address"))) static bool returns_from(uintptr_t anchor,
                                                                 uintptr_t call_site)
{
    return ((((const uintptr_t *)anchor)[-1] ^ call_site) & STACK_ADDRESS_MASK) == 0;
}

uintptr_t stack_find_anchor(const struct call *call)
{
    uintptr_t lowest = call->stack_pointer + sizeof(uintptr_t);

    for (size_t up = 0; call->call_site && up < ANCHOR_SEARCH_BYTES; up += sizeof(uintptr_t)) {
        if (returns_from(lowest + up, call->call_site))
            return lowest + up;
    }
    return lowest;
}

/* The anchor may be too low, so the search goes on as far as that of the function's caller. */
static bool has_lost_return_address(const struct thread *thread, const struct frame *frame)
{
    const struct frame *caller = frame;

    if (frame->key & KEY_TEXT || returns_from(frame->anchor, frame->origin))
        return false;
    while (caller > thread->frames && caller->anchor - frame->anchor <= ANCHOR_SEARCH_BYTES &&
           (caller->key & KEY_REGION || !((caller->origin ^ frame->origin) & STACK_ADDRESS_MASK)))
        caller--;

    uintptr_t highest = MIN(caller->anchor, thread->stack_high);
    if (highest - frame->anchor > ANCHOR_SEARCH_BYTES)
        return false;
    for (uintptr_t anchor = frame->anchor; anchor <= highest; anchor += sizeof(anchor)) {
        if (returns_from(anchor, frame->origin))
            return false;
    }
    return true;
}

/* After a lost exit, new frames may reach below the old ones. But then they overwrite them. */
static void close_overwritten(struct thread *thread)
{
    const struct frame *frame = thread->top;
    const struct frame *kept = frame;

    for (int left = CHECKED_FRAMES_MAX; left > 0 && frame > thread->frames; left--, frame--) {
        if (frame->key && !(frame->key & KEY_REGION) && is_on_own_stack(thread, frame->anchor) &&
            has_lost_return_address(thread, frame))
            kept = frame - 1;
    }
    calls_close_above(thread, kept);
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
    if (!thread->switched)
        close_overwritten(thread);
    if (call->key & KEY_REGION) {
        call->anchor = thread->top->anchor;
        return false;
    }

    if (!call->anchor)
        call->anchor = stack_find_anchor(call);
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
        return frame->origin >= call->stack_pointer || (frame->key | left->key) & KEY_RANGE;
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
