/* The C interface of perfd.h. */
#include <math.h>
#include <string.h>

#include "agent/hot.h"
#include "agent/meters.h"
#include "agent/names.h"
#include "agent/readings.h"
#include "agent/records.h"
#include "agent/sums.h"
#include "agent/timeline.h"

#pragma GCC visibility push(default)
#include "agent/include/perfd.h"
#pragma GCC visibility pop

AGENT_NOINLINE static perfd_id intern(enum name_kind kind, const char *name, const char *unit)
{
    if (!name || !process_records_regions())
        return NAME_NULL;
    return names_intern(&(struct name_key){.kind = kind, .text = name, .second_text = unit});
}

perfd_id perfd_region_id(const char *name)
{
    return intern(NAME_REGION, name, NULL);
}

void perfd_enter(perfd_id region)
{
    hot_enter(KEY_REGION, KEY_REGION | region, CALLER_STACK_POINTER(), CALLER_ADDRESS(), 0, 0);
}

void perfd_leave(perfd_id region)
{
    hot_leave(KEY_REGION, KEY_REGION | region, CALLER_STACK_POINTER(), CALLER_ADDRESS(), 0);
}

/* These two end with a jump, so the hot path sees their caller, and needs no second copy. */
void perfd_begin(const char *name)
{
    perfd_enter(intern(NAME_REGION, name, NULL));
}

void perfd_end(const char *name)
{
    perfd_leave(intern(NAME_REGION, name, NULL));
}

perfd_id perfd_scope_enter(const char *name, const void *frame, const void *call_site)
{
    perfd_id region = intern(NAME_REGION, name, NULL);

    hot_enter_scoped(region, CALLER_STACK_POINTER(), frame, call_site, CALLER_ADDRESS());
    return region;
}

void perfd_scope_leave(const perfd_id *region)
{
    hot_leave(KEY_SCOPED, KEY_SCOPED | *region, CALLER_STACK_POINTER(), CALLER_ADDRESS(), 0);
}

perfd_id perfd_counter_id(const char *name, const char *unit)
{
    return intern(NAME_COUNTER, name, unit ? unit : "");
}

static void add_to_sum(struct tally_sum *sum, double value)
{
    /* The quiet comparisons do not trap on a NaN in a job that has turned traps on. */
    if (!sum->count || isless(value, sum->min))
        sum->min = value;
    if (!sum->count || isgreater(value, sum->max))
        sum->max = value;
    sum->sum += value;
    sum->count++;
}

static void record_counter(enum sum_kind kind, perfd_id counter, double value,
                           uintptr_t stack_pointer)
{
    struct thread *thread = process_wants_regions() ? records_acquire(stack_pointer) : NULL;
    uint64_t payload[2] = {counter};

    if (!thread)
        return;
    if (names_kind(counter) == NAME_COUNTER || counter == NAME_OTHER) {
        add_to_sum(sums_find(thread, kind, counter), value);
        memcpy(&payload[1], &value, sizeof(value));
        timeline_add_long(thread, kind == SUM_COUNTER_SET ? RING_COUNTER_SET : RING_COUNTER_ADD,
                          payload, LENGTH(payload), process_ticks());
    } else {
        names_shared(NAME_NULL)->loose_calls++;
    }
    thread_release(thread);
}

void perfd_counter_set(perfd_id counter, double value)
{
    record_counter(SUM_COUNTER_SET, counter, value, CALLER_STACK_POINTER());
}

void perfd_counter_add(perfd_id counter, double amount)
{
    record_counter(SUM_COUNTER_ADD, counter, amount, CALLER_STACK_POINTER());
}

AGENT_RARE void perfd_mark(const char *text)
{
    struct thread *thread =
        process_wants_regions() ? records_acquire(CALLER_STACK_POINTER()) : NULL;
    uint64_t payload[RING_PAYLOAD_MAX];

    if (!thread)
        return;
    if (text) {
        size_t length = strnlen(text, sizeof(payload) - sizeof(payload[0]) - 1);
        uint32_t words = 2 + (uint32_t)(length / sizeof(payload[0]));

        payload[0] = thread->top->node;
        payload[words - 1] = 0;
        memcpy(&payload[1], text, length);
        timeline_add_long(thread, RING_MARK, payload, words, process_ticks());
    } else {
        names_shared(NAME_NULL)->loose_calls++;
    }
    thread_release(thread);
}

AGENT_RARE void perfd_pause(void)
{
    if (!process_ready())
        return;

    struct thread *thread = meters_are_wanted() ? thread_acquire(CALLER_STACK_POINTER()) : NULL;
    if (thread && thread->readings)
        readings_take(thread);
    pause_set(&process.segment.header->pause, PAUSE_BY_PROGRAM, true, process_ticks());
    if (thread)
        thread_release(thread);
}

AGENT_RARE void perfd_resume(void)
{
    if (!process_ready())
        return;
    pause_set(&process.segment.header->pause, PAUSE_BY_PROGRAM, false, process_ticks());

    struct thread *thread = thread_acquire(CALLER_STACK_POINTER());
    if (thread) {
        if (thread->readings)
            readings_take(thread);
        timeline_restate(thread, process_ticks());
        thread_release(thread);
    }
}
