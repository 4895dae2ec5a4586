/* Reads the spans that are timers of GPTL. A reset takes them back, so they are copied whole. */
#include "daemon/sources/agent/timers.h"

#include <math.h>
#include <string.h>

#include "daemon/sources/agent/names.h"
#include "daemon/sources/agent/spans.h"
#include "shared/util/number.h"

/* A program may give any time, and readers add it to others. This is 30 years. */
#define GIVEN_MAX_NS 1e18

static void copy_times(const struct timebase *timebase, const volatile struct tally_span *span,
                       struct timer_state *state, Perfd__V1__Timer *row)
{
    uint64_t total_ticks = span->total_ticks;
    uint64_t max_ticks = span->max_ticks;
    uint64_t min_ticks = ~span->inverted_min_ticks;

    /* The rate of ticks changes a little, which must not make the row seem to. */
    if (total_ticks == state->total_ticks)
        return;
    state->total_ticks = total_ticks;
    row->total_ns = timebase_duration_ns(timebase, total_ticks);
    row->max_ns = timebase_duration_ns(timebase, max_ticks);
    row->min_ns = timebase_duration_ns(timebase, MIN(min_ticks, max_ticks));
}

/* Time that was measured elsewhere has no path. */
static void credit_given(struct segment_reader *segment, uint32_t index,
                         const volatile struct tally_timer *timer)
{
    struct timer_state *state = &segment->timers.items[index];
    uint64_t calls = timer->given_calls;
    uint64_t given_ns = (uint64_t)fmin(fmax(timer->given_s * NS_PER_S + 0.5, 0), GIVEN_MAX_NS);

    if (calls <= state->given_calls && given_ns <= state->given_ns)
        return;

    Perfd__V1__CallTotal *row = spans_pathless_row(segment, index);
    if (!row)
        return;
    row->calls = add_capped(row->calls, subtract_capped(calls, state->given_calls));
    row->total_ns = add_capped(row->total_ns, subtract_capped(given_ns, state->given_ns));
    state->given_calls = MAX(calls, state->given_calls);
    state->given_ns = MAX(given_ns, state->given_ns);
}

static void read_timer(struct segment_reader *segment, uint32_t index, uint64_t now_ticks)
{
    const volatile struct tally_span *span =
        &segment_spans(segment->header, &segment->geometry)[index];
    struct timer_state *state = array_at(&segment->timers, index);
    uint32_t order = span->timer.order;

    /* Pairs with the fence with which libgptl lists a timer. */
    atomic_thread_fence(memory_order_acquire);
    if (order && !state->row) {
        uint32_t site = names_site(segment, span->pathless.name);

        if (!site)
            return;
        state->row = ledger_add(&segment->recorder->ledger, LEDGER_TIMERS);
        state->row->process = segment->process->row->id;
        state->row->site = site;
    }
    if (!state->row)
        return;

    Perfd__V1__Timer *row = state->row;
    unsigned char before[sizeof(*row)];
    uint64_t running_ticks = subtract_capped(now_ticks, span->start_ticks);

    memcpy(before, row, sizeof(before));
    row->order = order;
    row->thread_number = span->timer.thread_number;
    row->on = span->depth > 0;
    row->calls = span->calls;
    row->recursions = span->recursions;
    row->running_ns = row->on && !span->timer.is_final
                          ? timebase_duration_ns(segment->timebase, running_ticks)
                          : 0;
    row->call_cost_s = span->timer.call_cost_s;
    copy_times(segment->timebase, span, state, row);
    if (memcmp(before, (const unsigned char *)row, sizeof(before)) != 0)
        ledger_touch(row);
    credit_given(segment, index, &span->timer);
}

static Perfd__V1__TimerSum *add_sum(struct segment_reader *segment,
                                    const volatile struct tally_timer_sum *sum)
{
    uint32_t index = sum->span - 1;
    uint32_t kind = sum->kind;
    uint32_t key = sum->key;

    /* It is yet to be written, or its timer is. */
    if (index >= segment->timers.count || !segment->timers.items[index].row ||
        kind >= TIMER_SUM_KIND_COUNT)
        return NULL;

    Perfd__V1__TimerSum *row = ledger_add(&segment->recorder->ledger, LEDGER_TIMER_SUMS);
    row->timer = segment->timers.items[index].row->id;
    row->kind = (Perfd__V1__TimerSum__Kind)kind;
    row->key = kind == TIMER_SUM_PARENT && key != NAME_NULL ? names_site(segment, key) : key;
    return row;
}

static void read_sum(struct segment_reader *segment, uint32_t index)
{
    const volatile struct tally_timer_sum *sum =
        &segment_timer_sums(segment->header, &segment->geometry)[index];
    Perfd__V1__TimerSum **row = array_at(&segment->timer_sums, index);
    uint32_t order = sum->order;
    double value = sum->value;

    if (!*row)
        *row = add_sum(segment, sum);
    if (*row && isfinite(value) && ((*row)->order != order || (*row)->value != value)) {
        (*row)->order = order;
        (*row)->value = value;
        ledger_touch(*row);
    }
}

void timers_read(struct segment_reader *segment, uint64_t end_ns)
{
    const struct timebase *timebase = segment->timebase;
    uint32_t sum_count = segment->header->timer_sum_count;
    uint32_t count = spans_count(segment);
    uint64_t ticks =
        end_ns ? timebase_ticks_at(timebase, end_ns) : clock_read_ticks(timebase->source);

    for (uint32_t index = 0; index < count && !segment->damaged; index++)
        read_timer(segment, index, ticks);
    if (segment->header->lacks_timers)
        recorder_note(segment->recorder, source_name(SOURCE_REGIONS),
                      "`perfd export --format gptl` will lack timers that the job's own files "
                      "have; use fewer, raise `ulimit -f` and `-v`, or link this perfd's libgptl");
    sum_count = MIN(sum_count, segment_timer_sums_max(&segment->geometry));
    for (uint32_t index = 0; index < sum_count && !segment->damaged; index++)
        read_sum(segment, index);
}
