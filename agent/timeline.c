/* Writing to a thread's ring when there may be no room. */
#include "agent/timeline.h"

#include <errno.h>

#include "agent/budget.h"
#include "agent/handover.h"
#include "agent/process.h"

#define WAIT_STEP_NS (50 * NS_PER_US)
#define WAIT_STEPS_PER_PROBE 1000

/* Under --lossless. Once the daemon is gone, the ring drops like any other. */
AGENT_RARE static void wait_for_room(struct thread *thread, uint32_t words)
{
    int saved_errno = errno;

    for (unsigned step = 1; ring_room(&thread->ring) < words && !thread->daemon_gone; step++) {
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = WAIT_STEP_NS}, NULL);
        if (step % WAIT_STEPS_PER_PROBE == 0)
            thread->daemon_gone = process.segment.header->abandoned ||
                                  !handover_daemon_lives(process.settings.socket);
    }
    errno = saved_errno;
}

static bool reserve(struct thread *thread, uint32_t words, uint32_t from, uint64_t ticks)
{
    struct ring_writer *ring = &thread->ring;

    if (LIKELY(ring_reserve(ring, words)))
        return true;
    if (process.settings.flags & AGENT_LOSSLESS)
        wait_for_room(thread, words);
    if (!ring_reserve_or_drop(ring, words, from, ticks))
        return false;
    /* A burst can fill the ring long before the next review is due by the clock. */
    ring->limit = MIN(ring->limit, ring->head + BUDGET_REVIEW_WORDS);
    budget_hasten_review(thread);
    return true;
}

void timeline_add(struct thread *thread, enum ring_type type, uint32_t node, uint32_t from,
                  uint64_t ticks)
{
    if (reserve(thread, 1, from, ticks)) {
        ring_put(&thread->ring, 0, ring_word(type, node, ticks));
        ring_commit(&thread->ring, 1);
    }
}

void timeline_restate(struct thread *thread, uint64_t ticks)
{
    uint32_t node = thread->top->node;

    if (ring_reserve(&thread->ring, 1) || (!thread->ring.dropping && ring_room(&thread->ring)))
        timeline_add(thread, RING_RESTATE, node, node, ticks);
}

void timeline_add_long(struct thread *thread, enum ring_kind kind, const uint64_t *payload,
                       uint32_t words, uint64_t ticks)
{
    if (!reserve(thread, words + 1, thread->top->node, ticks))
        return;
    ring_put(&thread->ring, 0, ring_long_word(kind, words, ticks));
    for (uint32_t i = 0; i < words; i++)
        ring_put(&thread->ring, i + 1, payload[i]);
    ring_commit(&thread->ring, words + 1);
}
