/*
 * Telling from stack addresses which open calls are over. No hook runs for a call that is left by
 * longjmp, or by an exception in code from Clang, and none says when a coroutine is switched in.
 */
#pragma once

#include "agent/thread.h"

/* Addresses this close together are taken to be on one stack without asking where that ends. */
#define STACK_NEAR_BYTES (64 * KIB)
#define STACK_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

/* An enter or a leave, as its hook saw it. */
struct call {
    uint64_t key;
    uintptr_t stack_pointer; /* The calling function's. */
    uintptr_t call_site;     /* Where the calling function returns to. */
    uintptr_t hook_site;     /* Where the hook returns to. */
    uintptr_t anchor;        /* As in struct frame, or 0 if it has to be looked for. */
};

/* Tells apart the places from which a function is called, and the copies of one that is inlined. */
static inline uint64_t call_origin(uintptr_t call_site, uintptr_t hook_site)
{
    return call_site ^ (uint64_t)hook_site << 48;
}

void stack_init(struct thread *thread, int32_t tid, uintptr_t stack_pointer);

/* Whether code at `stack_pointer` shows that the function that had `earlier` is over. */
bool stack_has_unwound(struct thread *thread, uintptr_t earlier, uintptr_t stack_pointer);

/*
 * Looks for the calling function's return address on the stack. An old copy of it can make the
 * anchor too low, which may hide a lost exit for a while but never ends a call too soon.
 */
uintptr_t stack_find_anchor(const struct call *call);

/*
 * Closes the calls that cannot enclose this enter, and sets call->anchor. Returns whether it shares
 * a stack frame with the call that is then on top.
 */
bool stack_settle(struct thread *thread, struct call *call);

/* Returns the frame that this leave ends, or null. Closes those above it whose exits were lost. */
struct frame *stack_find_left(struct thread *thread, const struct call *call);
