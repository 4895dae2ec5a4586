/* A thread's readings of the meters, summed for each path. tally.h says how they are stored. */
#include "agent/readings.h"

#include <math.h>

#include "agent/meters.h"
#include "agent/paths.h"
#include "agent/process.h"
#include "agent/sums.h"

#define CALIBRATION_READINGS 8
#define PERIOD_MAX 65536
/* A step of which less than one part in this many lies across a pause's edge is not divided. */
#define EDGE_PARTS 64

struct read_node {
    uint32_t first_sum; /* 0 until it is read. */
    uint32_t period;    /* 0 if every call is read. */
    uint64_t next_call;
    uint64_t settled_calls;
    uint64_t weight;        /* How many calls the open one stands for. */
    uint64_t first_reading; /* The number of the one at its enter. */
};

/* It stays with the slot, from one thread to the next. */
struct readings {
    struct meter_states meters;
    struct tally_sum *totals; /* The root's sums. */
    uint64_t count;
    uint64_t reviewed_count;
    uint64_t cost_ticks; /* Of one. */
    bool is_thinning;

    uint64_t ticks; /* At the last reading, like the next three. */
    uint64_t pause_state;
    uint32_t unknown; /* A bit for each counter that had no value. */
    double values[READ_COUNTERS_MAX];
    double overheads[READ_COUNTERS_MAX];        /* What one reading adds to a counter. */
    uint64_t last_estimates[READ_COUNTERS_MAX]; /* The last reading that was not exact. */
    struct read_node nodes[];
};

AGENT_RARE static bool give_sums(struct thread *thread, struct readings *readings, uint32_t node)
{
    /* The other half is kept for messages and the program's counters. */
    if (thread->sum_count + meter_counters.count > process.segment.geometry.sums / 2)
        return false;
    readings->nodes[node].first_sum = thread->sum_count;
    for (uint32_t i = 0; i < meter_counters.count; i++)
        sums_add(thread, SUM_READING, node, meter_counters.names[i]);
    return true;
}

static void calibrate(struct readings *readings)
{
    double values[READ_COUNTERS_MAX];

    readings->cost_ticks = UINT64_MAX;
    meters_read(&readings->meters, readings->values);
    for (int round = 0; round < CALIBRATION_READINGS; round++) {
        uint64_t start = process_ticks();

        meters_read(&readings->meters, values);
        readings->ticks = process_ticks();
        readings->cost_ticks = MIN(readings->cost_ticks, readings->ticks - start + 1);
        for (uint32_t i = 0; i < meter_counters.count; i++) {
            double step = values[i] - readings->values[i];

            if (round == 0 || isless(step, readings->overheads[i]))
                readings->overheads[i] = isgreater(step, 0) ? step : 0;
            readings->values[i] = values[i];
        }
    }
}

AGENT_RARE void readings_start(struct thread *thread)
{
    size_t bytes =
        sizeof(struct readings) + process.segment.geometry.nodes * sizeof(struct read_node);
    struct meter_states meters = {0};

    thread->awaits_readings = false;
    if (!meters_open(&meters))
        return;
    if (!thread->idle_readings)
        thread->idle_readings = system_map(bytes, -1, 0);

    struct readings *readings = thread->idle_readings;
    if (!readings || (!readings->totals && !give_sums(thread, readings, TALLY_ROOT))) {
        meters_close(&meters);
        return;
    }
    readings->meters = meters;
    readings->totals = &thread->sums[readings->nodes[TALLY_ROOT].first_sum];
    for (uint32_t index = TALLY_FIRST_FREE; index < thread->node_count; index++) {
        readings->nodes[index].settled_calls = thread_tally(thread, index)->calls;
        readings->nodes[index].next_call = 0;
    }
    calibrate(readings);
    readings->pause_state = thread_pause_state(thread);
    thread->readings = readings;
}

AGENT_RARE void readings_stop(struct thread *thread)
{
    readings_take(thread);
    meters_close(&thread->readings->meters);
    thread->readings = NULL;
}

/* The part of the time since the last reading that lay outside pauses. */
AGENT_RARE static double recorded_share(const struct readings *readings, uint64_t pause_state,
                                        uint64_t ticks)
{
    uint64_t whole = ticks - MIN(ticks, readings->ticks);
    uint64_t start = pause_clock(readings->pause_state, readings->ticks);
    uint64_t end = pause_clock(pause_state, ticks);
    uint64_t recorded = MIN(end - MIN(end, start), whole);

    if (recorded <= whole / EDGE_PARTS)
        return 0;
    return whole - recorded <= whole / EDGE_PARTS ? 1 : (double)recorded / (double)whole;
}

void readings_take(struct thread *thread)
{
    struct readings *readings = thread->readings;
    uint64_t pause_state = thread_pause_state(thread);
    bool pause_has_changed = pause_state != readings->pause_state;
    double values[READ_COUNTERS_MAX];

    if (pause_state & PAUSE_REASONS && !pause_has_changed)
        return;

    uint32_t estimates = meters_read(&readings->meters, values);
    uint64_t ticks = process_ticks();
    double share = UNLIKELY(pause_has_changed) ? recorded_share(readings, pause_state, ticks) : 1;

    readings->count++;
    readings->unknown = 0;
    readings->ticks = ticks;
    readings->pause_state = pause_state;
    thread->slot->reading_ticks += readings->cost_ticks;
    for (uint32_t i = 0; i < meter_counters.count; i++) {
        struct tally_sum *total = &readings->totals[i];

        if (UNLIKELY(!isfinite(values[i]))) {
            readings->last_estimates[i] = readings->count;
            readings->unknown |= 1U << i;
            continue;
        }
        /* The quiet comparison does not trap on a NaN in a job that has turned traps on. */
        if (isgreater(values[i], readings->values[i])) {
            total->total += (values[i] - readings->values[i]) * share;
            estimates |= (uint32_t)(share > 0 && share < 1) << i;
        }
        readings->values[i] = values[i];
        total->count++;
        if (UNLIKELY(estimates & 1U << i)) {
            readings->last_estimates[i] = readings->count;
            total->settled_calls = READING_IS_ESTIMATED;
        }
    }
}

static void begin(struct thread *thread, struct frame *frame, uint64_t weight)
{
    struct readings *readings = thread->readings;
    struct read_node *node = &readings->nodes[frame->node];

    /* Such a call does not lie under the one around it, which therefore keeps its counts. */
    if (thread->switched || paths_is_by_name(thread, frame->node) ||
        (!node->first_sum && !give_sums(thread, readings, frame->node)))
        return;

    struct tally_sum *sums = &thread->sums[node->first_sum];
    node->weight = weight;
    /* Before the reading, so that the first touch of these pages is not the call's. */
    for (uint32_t i = 0; i < meter_counters.count; i++)
        sums[i].settled_calls = node->settled_calls |
                                (sums[i].settled_calls & READING_IS_ESTIMATED) |
                                (weight > 1 ? READING_IS_ESTIMATED : 0);
    readings_take(thread);
    node->first_reading = readings->count;
    for (uint32_t i = 0; i < meter_counters.count; i++) {
        sums[i].start = readings->totals[i].total + READING_START_BIAS;
        sums[i].count += !(readings->unknown & 1U << i);
    }
    frame->flags |= FRAME_READ;
}

void readings_enter(struct thread *thread, struct frame *frame)
{
    struct read_node *node = &thread->readings->nodes[frame->node];
    uint64_t calls = thread_tally(thread, frame->node)->calls;

    if (calls < node->next_call)
        return;

    uint64_t weight = MAX(calls - node->settled_calls, 1);
    node->settled_calls = calls;
    node->next_call = node->period ? calls + thread_draw_gap(thread, calls, node->period) : 0;
    begin(thread, frame, weight);
}

void readings_resume(struct thread *thread, struct frame *frame)
{
    begin(thread, frame, 1);
}

void readings_leave(struct thread *thread, const struct frame *frame)
{
    struct readings *readings = thread->readings;
    const struct read_node *node = &readings->nodes[frame->node];
    struct tally_sum *sums = &thread->sums[node->first_sum];

    readings_take(thread);
    for (uint32_t i = 0; i < meter_counters.count; i++) {
        double amount = readings->totals[i].total + READING_START_BIAS - sums[i].start;

        /* The calls that this one stands for did not pay for being read. */
        if (UNLIKELY(node->weight > 1)) {
            double overhead =
                readings->overheads[i] * (double)(readings->count - node->first_reading);

            amount += (double)(node->weight - 1) * MAX(amount - overhead, 0);
        }
        sums[i].start = 0;
        sums[i].total += sums[i].count ? amount : 0;
        if (UNLIKELY(readings->last_estimates[i] > node->first_reading))
            sums[i].settled_calls |= READING_IS_ESTIMATED;
    }
}

uint64_t readings_take_cost(struct thread *thread)
{
    struct readings *readings = thread->readings;
    uint64_t count = readings->count - readings->reviewed_count;

    readings->reviewed_count = readings->count;
    return count * readings->cost_ticks * SEGMENT_COST_SCALE;
}

static uint64_t recent_calls(struct thread *thread, uint32_t index)
{
    return thread_tally(thread, index)->calls - thread->nodes[index].reviewed_calls;
}

/* How many calls would be read if no node had more than `cap` of them. */
static uint64_t count_demand(struct thread *thread, uint64_t cap)
{
    uint64_t demand = 0;

    for (uint32_t index = TALLY_FIRST_FREE; index < thread->node_count; index++) {
        const struct node *node = &thread->nodes[index];
        uint64_t calls = recent_calls(thread, index);

        /* Of a thinned function, only the timed calls come this way. */
        if (node->mode >= MODE_THINNED_MIN)
            calls = node->mode == MODE_FILTERED ? 0 : calls / MAX(node->period, 1);
        demand += MIN(calls, cap);
    }
    return demand;
}

/* In debt, the busiest nodes are read just often enough for all to fit in half the budget. */
AGENT_RARE void readings_review(struct thread *thread, uint64_t earned)
{
    struct readings *readings = thread->readings;
    uint64_t affordable = earned / (2 * readings->cost_ticks * SEGMENT_COST_SCALE);
    uint64_t cap = MAX(affordable / 2, 1);

    readings->is_thinning = (thread->credit < 0 || readings->is_thinning) &&
                            count_demand(thread, UINT64_MAX) > affordable;
    while (readings->is_thinning && cap > 1 && count_demand(thread, cap) > affordable / 2)
        cap /= 2;
    for (uint32_t index = TALLY_FIRST_FREE; index < thread->node_count; index++) {
        struct read_node *node = &readings->nodes[index];
        uint64_t calls = recent_calls(thread, index);
        bool is_thinned = readings->is_thinning && calls > cap;

        node->period = is_thinned ? (uint32_t)MIN((calls + cap - 1) / cap, PERIOD_MAX) : 0;
        node->next_call = MIN(node->next_call, node->settled_calls + 2 * (uint64_t)node->period);
    }
}
