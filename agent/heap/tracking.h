/* Counts allocations and frees. All of these keep errno. */
#pragma once

#include "agent/heap/blocks.h"
#include "agent/heap/places.h"
#include "agent/system.h"

/* A call from further up than this is taken to be on another stack. */
#define TRACKING_UNWOUND_BYTES_MAX MIB

/* In one of the allocator's functions. A frame pointer points at the caller's. */
#define TRACKING_CALLER()                                                                      \
    ((struct caller){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(), \
                     *(const uintptr_t *)__builtin_frame_address(0)})

struct tracking_thread {
    uintptr_t busy; /* While the thread is in the allocator, the stack pointer of its caller. */
    uintptr_t last_block; /* Inverted, so that no garbage collector takes it for a pointer. */
    struct lane *lane;
    bool has_ended;
    bool had_path; /* When it forked. */
};

extern AGENT_HIDDEN AGENT_THREAD_LOCAL struct tracking_thread tracking_thread;

/*
 * Marks the thread as busy. Returns false if it is already: this call then comes from the allocator
 * itself, from perfd or from a signal handler. A mark that longjmp has left behind does not count.
 */
static inline bool tracking_enter(uintptr_t stack_pointer)
{
    uintptr_t busy = tracking_thread.busy;

    if (UNLIKELY(busy) && stack_pointer - busy >= TRACKING_UNWOUND_BYTES_MAX)
        return false;
    tracking_thread.busy = stack_pointer;
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

static inline void tracking_leave(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    tracking_thread.busy = 0;
}

/* Until this, nothing is counted. */
void tracking_allow(void);
/* Tells the daemon why nothing will be. */
void tracking_refuse(enum heap_refusal refusal);

/* Between tracking_enter() and tracking_leave(). */
void tracking_add(const void *address, size_t bytes, const struct caller *caller);

/* A block must be taken before the allocator can give its address to another thread. */
struct block tracking_take(const void *address);
/* What was taken has been freed. `has_entered` is the result of tracking_enter(). */
void tracking_settle(struct block block, bool has_entered);
/* It has not, after all. */
void tracking_put_back(const void *address, struct block block);

/* Takes and settles. */
void tracking_free(const void *address, bool has_entered);
