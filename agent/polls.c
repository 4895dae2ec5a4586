/* Folds vain polls. */
#include "agent/polls.h"

#include "agent/process.h"
#include "agent/timeline.h"

/* A longer run is split, so that the timeline shows a thread that polls for ever. */
#define RUN_MS_MAX 100
/* A loop would fill the ring before the budget's next review, so it is folded after this many. */
#define LISTED_POLLS_MAX 16

/* A node's total without its open call, which was taken off at the enter. */
static uint64_t ended_ticks(struct thread *thread, uint32_t node)
{
    const struct tally_node *tally = thread_tally(thread, node);

    return (uint64_t)tally->total_ticks + (tally->total_ticks < 0 ? tally->start_ticks : 0);
}

static bool is_unlisted_poll(const struct thread *thread)
{
    const struct frame *frame = thread->top;

    return thread->nodes[frame->node].polls &&
           (frame->flags & (FRAME_TIMED | FRAME_LISTED | FRAME_UNCOUNTED)) == FRAME_TIMED;
}

void polls_flush(struct thread *thread, uint64_t ticks)
{
    for (uint32_t i = 0; i < thread->poll_run_count; i++) {
        const struct poll_run *run = &thread->poll_runs[i];
        uint64_t payload[] = {run->node, run->count, ticks - MIN(ticks, run->start_ticks),
                              ended_ticks(thread, run->node) - run->earlier_ticks};

        timeline_add_long(thread, RING_POLLS, payload, LENGTH(payload), ticks);
    }
    thread->poll_run_count = 0;
}

/* The budget may put a poll back on the timeline in the middle of a run. */
static void flush_before_listed_call(struct thread *thread)
{
    if (thread->top->flags & FRAME_LISTED)
        polls_flush(thread, thread_call_start_ticks(thread));
}

static void fold_if_frequent(struct thread *thread, uint32_t index)
{
    struct node *node = &thread->nodes[index];
    struct tally_node *tally = thread_tally(thread, index);

    if ((node->mode == MODE_LISTED || node->mode == MODE_CAREFUL) && process.settings.budget_ppm &&
        tally->calls - node->reviewed_calls >= LISTED_POLLS_MAX) {
        node->mode = process.is_careful ? MODE_CAREFUL_UNLISTED : MODE_UNLISTED;
        tally->off_timeline = true;
    }
}

void polls_note_end(struct thread *thread)
{
    uint32_t node = thread->top->node;

    thread->nodes[node].polls = true;
    fold_if_frequent(thread, node);
    if (!is_unlisted_poll(thread)) {
        flush_before_listed_call(thread);
        return;
    }

    uint64_t ticks = thread_call_start_ticks(thread);
    uint32_t index = 0;
    while (index < thread->poll_run_count && thread->poll_runs[index].node != node)
        index++;
    if (index == THREAD_POLL_RUNS_MAX ||
        (thread->poll_run_count &&
         ticks - thread->poll_runs[0].start_ticks > RUN_MS_MAX * process.ticks_per_ms)) {
        polls_flush(thread, ticks);
        index = 0;
    }
    if (index == thread->poll_run_count)
        thread->poll_runs[thread->poll_run_count++] =
            (struct poll_run){node, 0, ticks, ended_ticks(thread, node)};
    thread->poll_runs[index].count++;
}

void polls_list_open_call(struct thread *thread)
{
    if (!is_unlisted_poll(thread)) {
        flush_before_listed_call(thread);
        return;
    }

    uint64_t ticks = thread_call_start_ticks(thread);
    polls_flush(thread, ticks);
    thread->top->flags |= FRAME_LISTED;
    timeline_add(thread, RING_ENTER, thread->top->node, thread->top[-1].node, ticks);
}
