/* Reads a segment's spans. */
#include "daemon/sources/agent/spans.h"

#include "daemon/sources/agent/names.h"
#include "daemon/sources/agent/totals.h"

uint32_t spans_count(const struct segment_reader *segment)
{
    uint32_t count = segment->header->span_count;

    return MIN(count, segment_spans_max(&segment->geometry));
}

uint64_t spans_stopped_ticks(const struct slot_reader *slot, const volatile struct tally_node *node)
{
    const struct segment_reader *segment = slot->segment;
    const volatile struct tally_span *spans = segment_spans(segment->header, &segment->geometry);
    uint32_t count = slot->shared->stopped_spans ? spans_count(segment) : 0;

    for (uint32_t index = 0; index < count; index++) {
        uint64_t ticks = spans[index].stopped_ticks;
        uint64_t start_ticks = node->start_ticks;

        if (ticks && spans[index].pathless.name == node->name &&
            spans[index].tid == slot->shared->tid)
            return MAX(ticks, start_ticks);
    }
    return 0;
}

/* A timer of GPTL stays with its thread. Other spans may outlive theirs, and belong to none. */
static uint32_t find_owner(struct segment_reader *segment, const volatile struct tally_span *span)
{
    const struct thread *thread =
        span->timer.order ? segment_reader_find_thread(segment, (uint32_t)span->tid) : NULL;

    return (thread ?: tasks_shared_thread(segment->process))->row->id;
}

Perfd__V1__CallTotal *spans_pathless_row(struct segment_reader *segment, uint32_t index)
{
    const volatile struct tally_span *span =
        &segment_spans(segment->header, &segment->geometry)[index];
    struct dictionary *dictionary = &segment->recorder->dictionary;
    struct span_state *state = array_at(&segment->spans, index);
    uint32_t site = segment->damaged ? 0 : names_site(segment, span->pathless.name);

    if (!site)
        return NULL;
    if (!state->thread)
        state->thread = find_owner(segment, span);

    uint32_t group = dictionary_path(dictionary, 0, SITE_NO_PATH);
    return ledger_put_call_total(&segment->recorder->ledger, state->thread,
                                 dictionary_path(dictionary, group, site));
}

static void read_span(struct segment_reader *segment, uint32_t index, uint64_t now_ticks)
{
    const volatile struct tally_span *span =
        &segment_spans(segment->header, &segment->geometry)[index];
    struct span_state *old = array_at(&segment->spans, index);
    int64_t raw_ticks = span->pathless.total_ticks;
    uint32_t depth = span->depth;
    struct span_state state = {
        .calls = span->pathless.calls,
        .total_ticks = tally_total_ticks(raw_ticks, now_ticks),
        .max_ticks = span->pathless.max_ticks,
        /* The outermost start is on a path, unless it is being timed here. */
        .open = depth - (depth && raw_ticks >= 0),
    };

    if (state.calls == old->calls && state.total_ticks == old->total_ticks &&
        state.max_ticks == old->max_ticks && state.open == old->open)
        return;
    if (!segment_count_is_sane(segment, state.calls, old->calls) ||
        (double)MAX(state.total_ticks, state.max_ticks) * segment->timebase->ns_per_tick >
            (double)segment_count_max(segment))
        segment_reader_condemn(segment);

    Perfd__V1__CallTotal *row = spans_pathless_row(segment, index);
    if (!row)
        return;
    state.thread = old->thread;
    row->calls += state.calls - old->calls;
    row->open += state.open - old->open;
    row->total_ns = totals_add_difference_ns(segment->timebase, row->total_ns, state.total_ticks,
                                             old->total_ticks);
    if (state.max_ticks) {
        /* These are of whole calls, of which this row may have only a part. */
        uint64_t max_ns = MAX(timebase_duration_ns(segment->timebase, state.max_ticks), 1);
        uint64_t min_ticks = ~span->pathless.inverted_min_ticks;
        uint64_t min_ns = timebase_duration_ns(segment->timebase, MIN(min_ticks, state.max_ticks));

        row->min_ns = row->max_ns ? MIN(row->min_ns, min_ns) : min_ns;
        row->max_ns = MAX(row->max_ns, max_ns);
    }
    *old = state;
}

void spans_read(struct segment_reader *segment, uint64_t end_ns)
{
    const struct timebase *timebase = segment->timebase;
    uint32_t count = spans_count(segment);
    uint64_t ticks =
        end_ns ? timebase_ticks_at(timebase, end_ns) : clock_read_ticks(timebase->source);

    for (uint32_t index = 0; index < count && !segment->damaged; index++)
        read_span(segment, index, pause_clock(segment->header->pause.state, ticks));
}
