/*
 * Keeping the cost of measuring a thread within the budget.
 *
 * A thread earns credit as time passes, and each timed call spends some. In debt, it finds the rate
 * of calls up to which all nodes together would fit in half the budget, and thins those above it.
 */
#include "agent/budget.h"

#include "agent/names.h"
#include "agent/process.h"
#include "agent/readings.h"

#define REVIEW_INTERVAL_MS 20
#define REVIEWED_NODES_PER_MS 128 /* A larger tree is reviewed less often. */
#define CREDIT_MS 50              /* A burst may spend what this much time earns. */
#define PERIOD_MIN 16
#define PERIOD_MAX 256
#define CALLS_BEFORE_THINNING 100
#define RATE_CLASSES 65

struct review {
    uint64_t calls_by_class[RATE_CLASSES]; /* Since the last review. */
    uint64_t timed_calls;
    int hot_class;
    uint32_t period;
};

static uint64_t earnings(uint64_t ticks)
{
    return (uint64_t)((unsigned __int128)ticks * SEGMENT_COST_SCALE * process.settings.budget_ppm >>
                      20);
}

static int64_t credit_max(void)
{
    return (int64_t)earnings(CREDIT_MS * process.ticks_per_ms);
}

static void schedule_review(struct thread *thread, uint64_t ticks)
{
    uint64_t interval_ms = MAX(REVIEW_INTERVAL_MS, thread->node_count / REVIEWED_NODES_PER_MS);

    thread->reviewed_ticks = ticks;
    thread->review_ticks = ticks + interval_ms * process.ticks_per_ms;
}

void budget_init(struct thread *thread)
{
    uint64_t ticks = process_ticks();

    thread->credit = credit_max();
    thread->random = ticks;
    schedule_review(thread, ticks);
}

void budget_hasten_review(struct thread *thread)
{
    if (process.settings.budget_ppm && thread->ring.mask >= thread->node_count)
        thread->review_ticks = 0;
}

static int rate_class(uint64_t calls)
{
    return calls ? 64 - __builtin_clzll(calls) : 0;
}

static bool is_thinned(const struct node *node)
{
    return node->mode >= MODE_THINNED_MIN && node->mode != MODE_FILTERED;
}

static void count_calls(struct thread *thread, struct review *review)
{
    for (uint32_t index = TALLY_FIRST_FREE; index < thread->node_count; index++) {
        const struct node *node = &thread->nodes[index];
        uint64_t calls = thread_tally(thread, index)->calls - node->reviewed_calls;

        if (node->mode != MODE_FILTERED)
            review->calls_by_class[rate_class(calls)] += calls;
        if (node->mode < MODE_THINNED_MIN)
            review->timed_calls += calls;
    }
}

static void choose_thinning(struct review *review, uint64_t affordable_calls)
{
    uint64_t kept_calls = 0;
    uint64_t thinned_calls = 0;

    for (review->hot_class = 1; review->hot_class < RATE_CLASSES; review->hot_class++) {
        kept_calls += review->calls_by_class[review->hot_class];
        if (kept_calls > affordable_calls / 2)
            break;
    }
    for (int class = review->hot_class; class < RATE_CLASSES; class ++)
        thinned_calls += review->calls_by_class[class];

    /* The calls that are still timed get an eighth of the budget. */
    uint64_t period = thinned_calls / (affordable_calls / 8 + 1);
    review->period = (uint32_t)MIN(MAX(period, PERIOD_MIN), PERIOD_MAX);
}

static void pick_next_turn(struct thread *thread, struct node *node, uint64_t calls)
{
    uint64_t gap = thread_draw_gap(thread, calls, node->period);

    node->settled_calls = calls;
    node->mode = MAX(calls + gap, MODE_THINNED_MIN);
}

uint64_t budget_take_turn(struct thread *thread, uint32_t node, uint64_t calls)
{
    uint64_t weight = calls - thread->nodes[node].settled_calls;

    pick_next_turn(thread, &thread->nodes[node], calls);
    return MIN(MAX(weight, 1), (uint64_t)2 * PERIOD_MAX);
}

/* A call so long that timing it takes a small part of its own budget is never to blame. */
static bool is_worth_thinning(const struct tally_node *tally, uint64_t now)
{
    return tally->calls >= CALLS_BEFORE_THINNING &&
           earnings(tally_total_ticks(tally->total_ticks, now) / tally->calls) <
               16 * process.timed_cost;
}

static void restore(struct node *node, struct tally_node *tally, uint64_t now)
{
    uint64_t unsettled = tally->calls - node->settled_calls;

    /* The calls since the last timed one count at the mean of those before. */
    if (is_thinned(node) && node->settled_calls && unsettled <= (uint64_t)2 * PERIOD_MAX) {
        uint64_t mean = tally_total_ticks(tally->total_ticks, now) / node->settled_calls;

        tally->total_ticks += (int64_t)(mean * unsettled);
        tally->estimated_calls += unsettled;
    }
    node->mode = process.is_careful ? MODE_CAREFUL : MODE_LISTED;
    tally->off_timeline = false;
}

static void review_node(struct thread *thread, uint32_t index, const struct review *review,
                        uint64_t now)
{
    struct node *node = &thread->nodes[index];
    struct tally_node *tally = thread_tally(thread, index);
    enum name_kind kind = names_kind(node->name);
    int class = rate_class(tally->calls - node->reviewed_calls);
    bool reduced = is_thinned(node) || node_is_unlisted(node);

    node->reviewed_calls = tally->calls;
    if ((kind == NAME_MPI && !node->polls) || node->mode == MODE_FILTERED ||
        names_is_captured(node->name))
        return;
    if (tally->filtered) {
        node->mode = MODE_FILTERED;
        tally->off_timeline = true;
    } else if (reduced) {
        node->period = review->period;
        if (class < review->hot_class - 1 || (class == 0 && thread->credit > 0))
            restore(node, tally, now);
    } else if (thread->credit < 0 && class >= review->hot_class && is_worth_thinning(tally, now)) {
        node->period = review->period;
        node->mode = process.is_careful ? MODE_CAREFUL_UNLISTED : MODE_UNLISTED;
        if (kind == NAME_OPENMP || kind == NAME_FUNCTION)
            pick_next_turn(thread, node, tally->calls);
        tally->off_timeline = true;
    }
}

void budget_review(struct thread *thread, uint64_t ticks)
{
    struct review review = {.hot_class = RATE_CLASSES};
    uint64_t now = pause_clock(thread_pause_state(thread), ticks);

    if (process.settings.budget_ppm) {
        uint64_t earned = earnings(ticks - MIN(ticks, thread->reviewed_ticks));

        count_calls(thread, &review);
        uint64_t spent = MIN(review.timed_calls, UINT32_MAX) * process.timed_cost;
        if (thread->readings)
            spent += readings_take_cost(thread);

        int64_t credit = thread->credit + (int64_t)earned - (int64_t)spent;
        thread->credit = MAX(MIN(credit, credit_max()), -credit_max());
        choose_thinning(&review, earned / process.timed_cost);
        if (thread->readings)
            readings_review(thread, earned);
    }
    for (uint32_t index = TALLY_FIRST_FREE; index < thread->node_count; index++)
        review_node(thread, index, &review, now);
    schedule_review(thread, ticks);
}
