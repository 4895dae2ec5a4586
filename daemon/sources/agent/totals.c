/* Credits the difference between a tally and what was last read of it. */
#include "daemon/sources/agent/totals.h"

#include <math.h>

#include "daemon/sources/agent/io.h"
#include "daemon/sources/agent/names.h"
#include "daemon/sources/agent/position.h"
#include "daemon/sources/agent/readings.h"
#include "daemon/sources/agent/spans.h"
#include "daemon/sources/agent/teams.h"
#include "shared/util/number.h"

/* A thinned call stands for at most some hundred others, so no estimate exceeds the run by this. */
#define ESTIMATE_FACTOR_MAX 1024
/* Durations that were converted at different times differ by less than one part in this many. */
#define ROUNDING_SHARE 1000

/* One pass over a tally. */
struct reading {
    uint64_t now_ticks; /* On the pause clock. */
    struct team_end team_end;
    uint64_t count_max;
    uint64_t ticks_max;
    double cost_ticks;
    uint64_t made_events;
};

void totals_read_nodes(struct slot_reader *slot)
{
    struct segment_reader *segment = slot->segment;
    /* Pairs with the agent's release of the count. */
    uint32_t count = atomic_load_explicit(&slot->shared->node_count, memory_order_acquire);

    if (count > segment->geometry.nodes || count < TALLY_FIRST_FREE)
        segment_reader_condemn(segment);
    if (slot->nodes.count == 0)
        array_resize(&slot->nodes, 1);
    while (slot->nodes.count < count && !segment->damaged) {
        const volatile struct tally_node *tally = &slot_nodes(slot->shared)[slot->nodes.count];
        uint32_t parent = tally->parent;
        uint32_t name = tally->name;
        uint32_t site = names_site(segment, name);

        if (!site || parent >= slot->nodes.count) {
            segment_reader_condemn(segment);
            return;
        }

        uint32_t path = dictionary_path_with_caller(&segment->recorder->dictionary,
                                                    slot->nodes.items[parent].path, site,
                                                    names_caller(segment, name));
        array_append(&slot->nodes, ((struct node_state){.path = path, .parent = parent}));
    }
}

static Perfd__V1__CallTotal *call_row(struct slot_reader *slot, struct node_state *node)
{
    if (!node->row)
        node->row = ledger_put_call_total(&slot->segment->recorder->ledger, slot->thread->row->id,
                                          node->path);
    ledger_touch(node->row);
    return node->row;
}

/* An open call's time is a guess from outside, which a later reading may take back in part. */
uint64_t totals_add_difference_ns(const struct timebase *timebase, uint64_t sum_ns, uint64_t ticks,
                                  uint64_t old_ticks)
{
    if (ticks >= old_ticks)
        return add_capped(sum_ns, timebase_duration_ns(timebase, ticks - old_ticks));
    return subtract_capped(sum_ns, timebase_duration_ns(timebase, old_ticks - ticks));
}

static void credit_extremes(const struct timebase *timebase,
                            const volatile struct tally_node *tally, Perfd__V1__CallTotal *row)
{
    uint64_t inverted_min_ticks = tally->inverted_min_ticks;

    if (!inverted_min_ticks)
        return;

    uint64_t min_ns = timebase_duration_ns(timebase, ~inverted_min_ticks);
    uint64_t max_ns = timebase_duration_ns(timebase, tally->max_ticks);
    /*
     * Rounding must not make a call longer than the sum of all. One that is well above it began on
     * another path, and came here when a region around it ended.
     */
    max_ns = MAX(max_ns, min_ns);
    if (max_ns <= row->total_ns + row->total_ns / ROUNDING_SHARE + 1 || max_ns > timebase->ns)
        max_ns = MIN(max_ns, row->total_ns);
    max_ns = MAX(max_ns, 1);
    row->min_ns = MIN(min_ns, row->max_ns ? row->min_ns : max_ns);
    row->max_ns = MAX(row->max_ns, max_ns);
}

static void read_node(struct slot_reader *slot, uint32_t index, struct reading *reading)
{
    struct segment_reader *segment = slot->segment;
    volatile struct tally_node *tally = &slot_nodes(slot->shared)[index];
    struct node_state *node = &slot->nodes.items[index];
    uint64_t estimated_calls = tally->estimated_calls;
    int64_t raw_ticks = tally->total_ticks;
    uint64_t calls = tally->calls;
    uint64_t stopped_ticks = raw_ticks < 0 ? spans_stopped_ticks(slot, tally) : 0;

    if (raw_ticks < 0 && teams_has_ended(slot, reading->team_end, index))
        stopped_ticks = reading->team_end.clock_ticks;

    uint64_t total_ticks =
        tally_total_ticks(raw_ticks, stopped_ticks ? stopped_ticks : reading->now_ticks);
    bool open = (raw_ticks < 0 || node->on_open_path) && !stopped_ticks;
    bool off_timeline = tally->off_timeline;

    node->on_open_path = false;
    if (calls < node->calls || calls > reading->count_max || total_ticks > reading->ticks_max ||
        estimated_calls < node->estimated_calls || estimated_calls > reading->count_max) {
        segment_reader_condemn(segment);
        return;
    }

    bool hidden = dictionary_path_is_hidden(&segment->recorder->dictionary, node->path);
    uint64_t cheap_calls = hidden && off_timeline ? calls : MIN(estimated_calls, calls);
    if (hidden && !tally->filtered && !segment->process->was_running)
        tally->filtered = true;
    slot->was_reduced |= off_timeline || estimated_calls;
    reading->made_events += 2 * calls - (open && calls);
    reading->cost_ticks += (double)(calls - cheap_calls) * segment->timed_cost_ticks +
                           (double)cheap_calls * segment->thinned_cost_ticks;
    if (calls == node->calls && total_ticks == node->total_ticks && open == node->open)
        return;

    Perfd__V1__CallTotal *row = call_row(slot, node);
    row->calls += calls - node->calls;
    row->estimated_calls += estimated_calls - node->estimated_calls;
    row->open += (uint32_t)open - node->open;
    row->total_ns =
        totals_add_difference_ns(segment->timebase, row->total_ns, total_ticks, node->total_ticks);
    credit_extremes(segment->timebase, tally, row);
    *node = (struct node_state){node->path,  node->parent, calls, estimated_calls,
                                total_ticks, row,          open,  false};
}

static void credit_traffic(struct slot_reader *slot, const struct tally_sum *sum,
                           const struct sum_state *old)
{
    int32_t peer = sum->key <= INT32_MAX ? (int32_t)sum->key : -1;
    const uint32_t key[] = {slot->thread->row->id, slot->nodes.items[sum->node].path, sum->kind,
                            (uint32_t)peer};
    Perfd__V1__TrafficTotal *row =
        ledger_put(&slot->segment->recorder->ledger, LEDGER_TRAFFIC_TOTALS, key, sizeof(key));

    row->thread = key[0];
    row->path = key[1];
    row->kind = (Perfd__V1__TrafficTotal__Kind)sum->kind;
    row->peer = peer;
    slot->traffic_count += sum->count - old->count;
    row->count += sum->count - old->count;
    row->bytes += sum->bytes - old->bytes;
}

static void credit_counter(struct slot_reader *slot, const struct tally_sum *sum,
                           const struct sum_state *old)
{
    uint32_t site = sum->key == SUM_OTHER_KEY ? SITE_OTHER : names_site(slot->segment, sum->key);
    const uint32_t key[] = {slot->thread->row->id, slot->nodes.items[sum->node].path, site,
                            sum->kind == SUM_COUNTER_ADD};

    if (!site || !sum->count)
        return;

    Perfd__V1__CounterTotal *row =
        ledger_put(&slot->segment->recorder->ledger, LEDGER_COUNTER_TOTALS, key, sizeof(key));
    /* Where this sum is all there is to the row, no rounding comes between the two. */
    bool is_all = row->count == old->count;
    row->thread = key[0];
    row->path = key[1];
    row->site = site;
    row->added = (protobuf_c_boolean)key[3];
    row->sum = is_all ? sum->sum : row->sum + (sum->sum - old->sum);
    row->min = row->count ? fmin(row->min, sum->min) : sum->min;
    row->max = row->count ? fmax(row->max, sum->max) : sum->max;
    row->count += sum->count - old->count;
}

static bool has_changed(const struct tally_sum *sum, const struct sum_state *old)
{
    if (sum->count != old->count || sum->bytes != old->bytes)
        return true;
    if (sum->kind == SUM_IO)
        return sum->io.ticks != old->ticks || sum->io.transfers != old->transfers;
    return sum->kind == SUM_READING && sum->count;
}

static void read_sums(struct slot_reader *slot, const struct reading *reading)
{
    struct segment_reader *segment = slot->segment;
    /* Pairs with the agent's release of the count. */
    uint32_t count = atomic_load_explicit(&slot->shared->sum_count, memory_order_acquire);
    const volatile struct tally_sum *sums = slot_sums(slot->shared, &segment->geometry);

    if (count > segment->geometry.sums)
        segment_reader_condemn(segment);
    totals_read_nodes(slot);
    for (uint32_t index = 0; index < count && !segment->damaged; index++) {
        const struct tally_sum sum = sums[index];
        struct sum_state *old = array_at(&slot->sums, index);

        /* The other daemon has emptied it for the next thread. */
        if (segment->is_guest && sum.count < old->count)
            continue;
        if (!has_changed(&sum, old))
            continue;
        if (sum.kind >= SUM_KIND_COUNT || sum.node >= slot->nodes.count || sum.count < old->count ||
            sum.count > reading->count_max) {
            segment_reader_condemn(segment);
            return;
        }
        if (sum.kind == SUM_IO) {
            io_credit_sum(slot, &sum, old);
            continue;
        }
        if (sum.kind == SUM_READING)
            readings_note_sum(slot, &sum);
        else if (sum.kind >= SUM_COUNTER_SET)
            credit_counter(slot, &sum, old);
        else
            credit_traffic(slot, &sum, old);
        /* A collective makes one record and two sums, and a reading makes no record. */
        if (sum.kind != SUM_COLLECTIVE_RECEIVED && sum.kind != SUM_READING)
            slot->made_records += sum.count - old->count;
        *old = (struct sum_state){.count = sum.count, .bytes = sum.bytes, .sum = sum.sum};
    }
}

/* What was made, and neither reached the ring nor was lost there, was left out by the budget. */
static void credit_overhead(struct slot_reader *slot, const struct reading *reading)
{
    Perfd__V1__Thread *row = slot->thread->row;
    uint64_t accounted = slot->drained_events + slot->shared->ring.lost -
                         slot->earlier_lost_events + ring_readable(&slot->ring);
    uint64_t omitted = subtract_capped(reading->made_events + slot->made_records, accounted);

    if (slot->was_reduced && omitted > slot->omitted_events) {
        row->events_omitted += omitted - slot->omitted_events;
        slot->omitted_events = omitted;
        ledger_touch(row);
    }
    if (reading->cost_ticks != slot->cost_ticks) {
        row->cost_ns =
            totals_add_difference_ns(slot->segment->timebase, row->cost_ns,
                                     (uint64_t)reading->cost_ticks, (uint64_t)slot->cost_ticks);
        slot->cost_ticks = reading->cost_ticks;
        ledger_touch(row);
    }
}

void totals_read(struct slot_reader *slot, uint64_t end_ns)
{
    struct segment_reader *segment = slot->segment;
    const struct timebase *timebase = segment->timebase;
    struct team_end team_end = teams_read_end(slot);
    uint32_t open_node = slot->shared->open_node;
    uint64_t pause_state = segment->header->pause.state;

    totals_read_nodes(slot);
    if (open_node >= slot->nodes.count)
        segment_reader_condemn(segment);
    if (segment->damaged)
        return;

    uint64_t age_ns = segment_count_max(segment);
    struct reading reading = {
        .now_ticks = pause_clock(pause_state, end_ns ? timebase_ticks_at(timebase, end_ns)
                                                     : clock_read_ticks(timebase->source)),
        .team_end = team_end,
        .count_max = age_ns,
        .ticks_max = (uint64_t)MIN((double)age_ns / timebase->ns_per_tick * ESTIMATE_FACTOR_MAX,
                                   (double)INT64_MAX),
    };
    uint64_t reading_ticks = *(volatile uint64_t *)&slot->shared->reading_ticks;

    reading.cost_ticks = (double)MIN(reading_ticks, reading.ticks_max);
    open_node = teams_skip_ended(slot, team_end, open_node);
    for (uint32_t index = open_node; index >= TALLY_OTHER; index = slot->nodes.items[index].parent)
        slot->nodes.items[index].on_open_path = true;
    for (uint32_t index = TALLY_OTHER; index < slot->nodes.count && !segment->damaged; index++)
        read_node(slot, index, &reading);
    read_sums(slot, &reading);
    if (segment->damaged)
        return;
    readings_credit(slot);
    position_read(slot, open_node, pause_state);
    credit_overhead(slot, &reading);
}

void totals_close_calls(struct slot_reader *slot)
{
    array_for_each(node, &slot->nodes) {
        if (node->open)
            call_row(slot, node)->open--;
        node->open = false;
    }
}

void totals_reset_extremes(struct slot_reader *slot)
{
    struct tally_sum *sums = slot_sums(slot->shared, &slot->segment->geometry);

    for (size_t index = TALLY_OTHER; index < slot->nodes.count; index++) {
        slot_nodes(slot->shared)[index].inverted_min_ticks = 0;
        slot_nodes(slot->shared)[index].max_ticks = 0;
    }
    for (size_t index = 0; index < slot->sums.count; index++) {
        sums[index].count = 0;
        sums[index].bytes = 0;
        if (sums[index].kind == SUM_READING)
            sums[index].settled_calls = 0;
        if (sums[index].kind == SUM_IO)
            sums[index].io.transfers = sums[index].io.ticks = 0;
        slot->sums.items[index] = (struct sum_state){0};
    }
    readings_reset(slot);
}
