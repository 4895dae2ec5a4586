/* Giving each thread a slot, and taking it back when the thread ends. */
#include "agent/thread.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>

#include "agent/budget.h"
#include "agent/calls.h"
#include "agent/internals.h"
#include "agent/meters.h"
#include "agent/paths.h"
#include "agent/process.h"
#include "agent/readings.h"
#include "agent/stack.h"
#include "agent/sums.h"

/* Once this many ended threads wait for the daemon, new threads take over their slots. */
#define UNREAD_SLOTS_MAX 128

OLD_SYMBOL(pthread_key_create);
OLD_SYMBOL(pthread_setspecific);

/* Only `busy` is ever read from these, so they need not be whole threads. */
static _Alignas(struct thread) const uintptr_t stand_ins[2] = {1, 1};
#define THREAD_UNSEEN ((struct thread *)&stand_ins[0])
#define THREAD_SLOTLESS ((struct thread *)&stand_ins[1])

AGENT_THREAD_LOCAL struct thread *thread_self = THREAD_UNSEEN;
extern AGENT_THREAD_LOCAL struct thread *perfd_module_thread __attribute__((alias("thread_self")));
static AGENT_THREAD_LOCAL struct thread *thread_before_fork;

static struct thread *threads[SEGMENT_SLOTS_MAX];
static _Atomic uint32_t thread_count;
static atomic_flag growing = ATOMIC_FLAG_INIT;
static pthread_key_t exit_key;
static bool has_exit_key;

static void init_thread(struct thread *thread, struct segment_slot *slot)
{
    const struct segment_geometry *geometry = &process.segment.geometry;

    thread->slot = slot;
    thread->pause = &process.segment.header->pause.state;
    thread->nodes = (struct node *)(thread + 1);
    thread->node_index = (uint16_t *)(thread->nodes + geometry->nodes);
    thread->sum_index = thread->node_index + (size_t)2 * geometry->nodes;
    thread->sums = slot_sums(slot, geometry);
    thread->ring = (struct ring_writer){
        .mask = geometry->ring_words - 1,
        .words = slot_ring_words(slot, geometry),
        .ring = &slot->ring,
    };
    thread->frames[0].anchor = UINTPTR_MAX;
    thread->top = thread->frames;
    paths_init(thread);
    sums_init(thread);
    budget_init(thread);
    slot->state = SLOT_TAKEN;
}

static struct thread *add_thread(void)
{
    const struct segment_geometry *geometry = &process.segment.geometry;
    size_t bytes = sizeof(struct thread) + geometry->nodes * sizeof(struct node) +
                   2 * sizeof(uint16_t) * (geometry->nodes + geometry->sums);

    /* Signals are blocked, so the holder is another thread. */
    while (atomic_flag_test_and_set(&growing))
        syscall(SYS_sched_yield);

    uint32_t index = thread_count;
    struct thread *thread = index < geometry->slots ? system_map(bytes, -1, 0) : NULL;
    struct segment_slot *slot = thread ? segment_map_slot(&process.segment, index) : NULL;
    if (slot) {
        init_thread(thread, slot);
        thread->index = index;
        threads[index] = thread;
        process.segment.header->slot_count = ++thread_count;
    } else {
        system_unmap(thread, bytes);
    }
    atomic_flag_clear(&growing);
    return slot ? thread : NULL;
}

/* Takes the first slot in this state. Counts the unread ones that it passes. */
static struct thread *reuse_thread(enum slot_state wanted, uint32_t *unread)
{
    for (uint32_t index = 0; index < thread_count; index++) {
        struct thread *thread = threads[index];
        uint32_t state = thread->slot->state;

        /* The private mark guards against a state that a stray write has made up. */
        if (state == wanted && thread->exit_rounds == PTHREAD_DESTRUCTOR_ITERATIONS &&
            atomic_compare_exchange_strong(&thread->slot->state, &state, SLOT_TAKEN)) {
            thread->slot->takeovers += wanted == SLOT_ENDED;
            return thread;
        }
        *unread += state == SLOT_ENDED;
    }
    return NULL;
}

static struct thread *find_slot(void)
{
    uint32_t unread = 0;
    struct thread *thread = reuse_thread(SLOT_FREE, &unread);

    if (!thread && unread < UNREAD_SLOTS_MAX)
        thread = add_thread();
    if (!thread)
        thread = reuse_thread(SLOT_ENDED, &unread);
    return thread ? thread : add_thread();
}

static void start_thread(uintptr_t stack_pointer)
{
    int saved_errno = errno;
    uint64_t signals = system_block_signals();

    /* A signal handler may have been here in the meantime. */
    if (thread_self == THREAD_UNSEEN) {
        thread_self = THREAD_SLOTLESS;

        struct thread *thread = find_slot();
        if (thread) {
            int32_t tid = (int32_t)syscall(SYS_gettid);

            thread->exit_rounds = 0;
            thread->poll_run_count = 0;
            thread->slot->tid = tid;
            atomic_store_explicit(&thread->slot->team_end.ticks, 0, memory_order_relaxed);
            stack_init(thread, tid, stack_pointer);
            thread->awaits_readings = meters_are_wanted();
            if (thread_before_fork && thread_before_fork->readings)
                readings_start(thread);
            if (thread_before_fork)
                calls_inherit(thread, thread_before_fork);
            thread->slot->state = SLOT_ACTIVE;
            if (has_exit_key)
                pthread_setspecific(exit_key, thread);
            thread_self = thread;
        }
    }
    system_restore_signals(signals);
    errno = saved_errno;
}

/* Asks to be called again for as long as that works, so that other destructors are recorded. */
static void end_thread(void *value)
{
    struct thread *thread = value;

    if (thread != thread_self)
        return;
    thread_mark_busy(thread, UINTPTR_MAX);
    calls_repair(thread);
    calls_leave_team(thread);
    calls_close_above(thread, thread->frames);
    thread_release(thread);
    if (thread->exit_rounds + 1 < PTHREAD_DESTRUCTOR_ITERATIONS) {
        thread->exit_rounds++;
        pthread_setspecific(exit_key, thread);
        return;
    }
    thread_self = THREAD_SLOTLESS;
    if (thread->readings)
        readings_stop(thread);
    thread->exit_rounds++;
    thread->slot->state = SLOT_ENDED;
}

struct thread *thread_acquire_slowly(uintptr_t stack_pointer)
{
    if (thread_self == THREAD_UNSEEN && process_ready())
        start_thread(stack_pointer);

    struct thread *thread = thread_self;
    if (thread == THREAD_UNSEEN || thread == THREAD_SLOTLESS)
        return NULL;

    bool was_busy = thread->busy;
    if (was_busy && !stack_has_unwound(thread, thread->busy, stack_pointer))
        return NULL;
    thread_mark_busy(thread, stack_pointer);
    if (was_busy)
        calls_repair(thread);
    return thread;
}

/* The first keys of a process are the ones that pthread_setspecific can set without malloc. */
void threads_initialize(void)
{
    has_exit_key = pthread_key_create && pthread_key_create(&exit_key, end_thread) == 0;
}

/* The parent's slots stay mapped, since a handler that interrupted the agent may have forked. */
void threads_forget_parent(void)
{
    if (thread_self != THREAD_UNSEEN && thread_self != THREAD_SLOTLESS)
        thread_before_fork = thread_self;
    thread_self = THREAD_UNSEEN;
    thread_count = 0;
    atomic_flag_clear(&growing);
}

void threads_forget_addresses(void)
{
    for (uint32_t index = 0; index < thread_count; index++) {
        struct edge *edges = threads[index]->edges;

        /* An owner that races with this at worst misses its cache. */
        for (size_t i = 0; i < THREAD_EDGES; i++) {
            if (__atomic_load_n(&edges[i].key, __ATOMIC_RELAXED))
                __atomic_store_n(&edges[i].key, 0, __ATOMIC_RELAXED);
        }
    }
}
