/*
 * A thread's private state. Everything that the agent follows, such as an index or a pointer, is
 * here. The slot gets only results, so a stray write to the segment cannot crash the job.
 */
#pragma once

#include "agent/system.h"
#include "shared/segment/layout.h"
#include "shared/util/hash.h"

/* Edges are cached in sets of two, which share a cache line. */
#define THREAD_EDGE_SET_BITS 12
#define THREAD_EDGES (2 << THREAD_EDGE_SET_BITS)
#define THREAD_PATH_DEPTH_MAX 256
#define THREAD_FRAMES_MAX 2048
#define THREAD_POLL_RUNS_MAX 4

/* What is called: a function's address, or a name with one of these bits. */
#define KEY_REGION (UINT64_C(1) << 63) /* It may end in another function than it began in. */
#define KEY_SCOPED (UINT64_C(1) << 62) /* It belongs to its function's stack frame. */
#define KEY_TEXT (UINT64_C(1) << 59)   /* It is a function, and the address that of its name. */
/* These go with KEY_REGION. */
#define KEY_RANGE (UINT64_C(1) << 61) /* It may overlap others, and only its own end closes it. */
#define KEY_SPAN (UINT64_C(1) << 60)  /* A range that is a span, whose index is at bit 32. */

enum frame_flag {
    FRAME_TIMED = 1,
    FRAME_LISTED = 2,     /* Its enter is in the timeline. */
    FRAME_CAREFUL = 4,    /* The short way cannot close it. The fields below `flags` are valid. */
    FRAME_RESTATE = 8,    /* The timeline could not tell by itself where the thread goes on. */
    FRAME_UNCOUNTED = 16, /* It began during a pause or before a fork. */
    FRAME_CAPTURE_END = 32,
    FRAME_READ = 64, /* The meters were read at its enter. */
};

/* An open call. */
struct frame {
    uint64_t key;
    uintptr_t anchor; /* Just above its function's return address. A region has its parent's. */
    uint64_t origin;  /* See call_origin(). For a region, the stack pointer at its enter. */
    uint32_t node;
    uint32_t flags;
    uint64_t start_ticks; /* Of the whole call, which may have moved to another node since. */
    uint64_t weight;      /* How many calls a thinned call stands for, or 0. */
};

/* A call that stack_settle() has seen from here before, and found to nest under this parent. */
struct edge {
    uint64_t key;
    uint64_t origin;
    uint32_t parent;
    uint32_t node;
    uint32_t anchor_offset; /* From the stack pointer to the anchor. */
    uint32_t reach;         /* The parent's anchor is at least this far above the stack pointer. */
};

/* How a node's calls are recorded. A larger value thins: it numbers the next timed call. */
enum node_mode {
    MODE_LISTED,
    MODE_UNLISTED,
    MODE_CAREFUL, /* These two are the same, for calls that the short way cannot record. */
    MODE_CAREFUL_UNLISTED,
    MODE_THINNED_MIN,
};
#define MODE_FILTERED UINT64_MAX

struct node {
    uint64_t mode;
    uint32_t parent;
    uint32_t name;
    uint16_t depth;
    bool polls;
    uint32_t period;         /* Of a thinned node. */
    uint64_t settled_calls;  /* Of a thinned node: those that its total covers. */
    uint64_t reviewed_calls; /* As at the last review. */
};

static inline bool node_is_unlisted(const struct node *node)
{
    return node->mode == MODE_UNLISTED || node->mode == MODE_CAREFUL_UNLISTED;
}

/* Vain polls on one node that no record tells of yet. */
struct poll_run {
    uint32_t node;
    uint32_t count;
    uint64_t start_ticks;
    uint64_t earlier_ticks; /* The node's total before them. */
};

struct thread {
    /* While the agent is at work on this thread, the stack pointer of its caller. */
    uintptr_t busy;
    struct frame *top;
    struct segment_slot *slot;
    const _Atomic uint64_t *pause;
    struct node *nodes;
    uint64_t review_ticks;
    struct ring_writer ring;

    struct frame *switched; /* The frame of TALLY_SWITCHED, if it is open. */
    uint64_t excess;        /* Open calls beyond THREAD_FRAMES_MAX. */
    uintptr_t stack_low;    /* 0 until it is needed. */
    uintptr_t stack_high;
    uintptr_t signal_stack; /* If that is what the thread has switched to; else it has 0 bytes. */
    size_t signal_stack_bytes;

    uint32_t index; /* Of its slot. */
    uint32_t node_count;
    uint32_t sum_count;
    uint16_t *node_index;
    uint16_t *sum_index;
    struct tally_sum *sums;

    uint64_t reviewed_ticks;
    int64_t credit; /* What measuring may still cost, in the segment's units of cost. */
    uint64_t random;
    struct poll_run poll_runs[THREAD_POLL_RUNS_MAX];
    uint32_t poll_run_count;
    bool daemon_gone;
    bool awaits_readings; /* See readings_start(). */
    int exit_rounds;
    struct readings *readings;      /* Null unless the thread reads meters. */
    struct readings *idle_readings; /* The same memory, kept for the slot's next thread. */

    /* Frame 0 is the root. Cached edges can add a whole path without looking at the cap. */
    struct frame frames[THREAD_FRAMES_MAX + THREAD_PATH_DEPTH_MAX + 4];
    _Alignas(64) struct edge edges[THREAD_EDGES];
};

/* Never null: until a thread has a slot, it points to one that is always busy. */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL struct thread *thread_self;

/* The fences keep a signal handler on this thread from seeing the work outside the mark. */
static inline void thread_mark_busy(struct thread *thread, uintptr_t stack_pointer)
{
    thread->busy = stack_pointer;
    atomic_signal_fence(memory_order_seq_cst);
}

static inline void thread_release(struct thread *thread)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread->busy = 0;
}

struct thread *thread_acquire_slowly(uintptr_t stack_pointer);

/* Returns this thread, marked busy; or null if it has no slot, or the agent was interrupted. */
static inline struct thread *thread_acquire(uintptr_t stack_pointer)
{
    struct thread *thread = thread_self;

    if (UNLIKELY(thread->busy))
        return thread_acquire_slowly(stack_pointer);
    thread_mark_busy(thread, stack_pointer);
    return thread;
}

static inline uint64_t thread_pause_state(const struct thread *thread)
{
    return atomic_load_explicit(thread->pause, memory_order_relaxed);
}

static inline struct tally_node *thread_tally(struct thread *thread, uint32_t node)
{
    return &slot_nodes(thread->slot)[node];
}

/* When the innermost call began, if it is timed, and no pause came since. */
static inline uint64_t thread_call_start_ticks(struct thread *thread)
{
    return thread_tally(thread, thread->top->node)->start_ticks +
           pause_lag_ticks(thread_pause_state(thread));
}

/* A random number of calls with a mean of `period`, so that no cycle in them lines up with it. */
static inline uint64_t thread_draw_gap(struct thread *thread, uint64_t calls, uint32_t period)
{
    return 1 + hash_mix(thread->random++, calls) % (2 * period - 1);
}

void threads_initialize(void);
void threads_forget_parent(void);
/* Empties every thread's edges. */
void threads_forget_addresses(void);
