/*
 * Turns what a thread has read of its meters into each path's own share. The agent's sums include
 * their children's, and some are estimates. Those are cut to fit their parent, so that the shares
 * add up to what the thread has counted, and none is negative.
 */
#include "daemon/sources/agent/readings.h"

#include <math.h>

#include "daemon/sources/agent/names.h"
#include "daemon/sources/counters/totals.h"

/* One counter on one node. */
struct share {
    struct tally_sum sum;   /* As last read. */
    uint64_t earlier_calls; /* Those of the slot's earlier threads. */
    double credited;
    uint64_t credited_count;

    double whole; /* With its children. */
    double floor; /* The part of that which is certain. */
    double children_whole;
    double children_floor;
    double own;
    bool is_estimated;
    bool has_estimated_child;
};

struct read_counter {
    uint64_t name;
    ARRAY(struct share) shares; /* By node. */
};

void readings_note_sum(struct slot_reader *slot, const struct tally_sum *sum)
{
    struct read_counter *counter = NULL;

    array_for_each(known, &slot->read_counters) {
        if (known->name == sum->key)
            counter = known;
    }
    if (!counter && slot->read_counters.count < READ_COUNTERS_MAX) {
        counter = array_push(&slot->read_counters);
        counter->name = sum->key;
    }
    if (counter && isfinite(sum->total) && isfinite(sum->start))
        array_at(&counter->shares, sum->node)->sum = *sum;
    else
        segment_reader_condemn(slot->segment);
}

static void measure(const struct slot_reader *slot, uint32_t index, const struct share *root,
                    struct share *share)
{
    const struct node_state *node = &slot->nodes.items[index];
    const struct tally_sum *sum = &share->sum;
    uint64_t settled_calls = sum->settled_calls & ~READING_IS_ESTIMATED;

    share->whole = 0;
    share->is_estimated = false;
    if (!sum->count || dictionary_path_is_hidden(&slot->segment->recorder->dictionary, node->path))
        return;
    share->whole = sum->total;
    share->is_estimated = sum->settled_calls & READING_IS_ESTIMATED;
    /* The calls since the last that was read count at the mean. One may be about to be read. */
    if (node->calls > settled_calls + !share->is_estimated &&
        settled_calls > share->earlier_calls) {
        share->whole *= (double)(node->calls - share->earlier_calls) /
                        (double)(settled_calls - share->earlier_calls);
        share->is_estimated = true;
    }
    if (sum->start != 0) {
        share->whole += fmax(root->sum.total + READING_START_BIAS - sum->start, 0);
        share->is_estimated |= (root->sum.settled_calls & READING_IS_ESTIMATED) != 0;
    }
}

/* Children come after their parents. */
static void add_up(const struct slot_reader *slot, struct share *shares)
{
    for (size_t index = 0; index < slot->nodes.count; index++) {
        shares[index].children_whole = shares[index].children_floor = 0;
        shares[index].has_estimated_child = false;
    }
    for (size_t index = slot->nodes.count; index-- > 0;) {
        struct share *share = &shares[index];
        struct share *parent = &shares[slot->nodes.items[index].parent];

        measure(slot, (uint32_t)index, &shares[TALLY_ROOT], share);

        bool is_exact = !share->is_estimated && share->whole > 0;
        share->floor = fmax(is_exact ? share->whole : 0, share->children_floor);
        if (index == TALLY_ROOT) {
            share->whole = fmax(share->whole, share->floor);
            break;
        }
        share->whole = is_exact ? share->floor : fmax(share->whole, share->children_whole);
        parent->children_whole += share->whole;
        parent->children_floor += share->floor;
        parent->has_estimated_child |= share->is_estimated || share->whole > share->floor;
    }
}

static void fit_into_parents(const struct slot_reader *slot, struct share *shares)
{
    shares[TALLY_ROOT].own = shares[TALLY_ROOT].whole;
    for (size_t index = 1; index < slot->nodes.count; index++) {
        struct share *share = &shares[index];
        struct share *parent = &shares[slot->nodes.items[index].parent];
        double room = parent->whole - parent->children_floor;
        double wanted = parent->children_whole - parent->children_floor;

        if (wanted > room && wanted > 0)
            share->whole = share->floor + (share->whole - share->floor) * fmax(room, 0) / wanted;
        share->own = share->whole;
        parent->own -= share->whole;
    }
}

static void credit(struct slot_reader *slot, struct read_counter *counter)
{
    struct recorder *recorder = slot->segment->recorder;
    uint32_t site = names_site(slot->segment, counter->name);
    const struct share *root = array_at(&counter->shares, TALLY_ROOT);

    /* A multiplexed event that has never had a turn is not known to be 0. */
    if (!site || !root->sum.count ||
        (root->sum.total == 0 && root->sum.settled_calls & READING_IS_ESTIMATED))
        return;
    array_resize(&counter->shares, slot->nodes.count);
    add_up(slot, counter->shares.items);
    fit_into_parents(slot, counter->shares.items);
    for (size_t index = 0; index < slot->nodes.count; index++) {
        struct share *share = &counter->shares.items[index];
        double own = fmax(share->own, 0);

        if (own == share->credited && share->sum.count <= share->credited_count)
            continue;

        Perfd__V1__CounterTotal *row =
            counter_total_row(recorder, slot->thread->row->id, slot->nodes.items[index].path, site);
        row->sum = fmax(row->sum + (own - share->credited), 0);
        row->count += share->sum.count - MIN(share->sum.count, share->credited_count);
        row->estimated |= share->is_estimated || share->has_estimated_child;
        counters_note_inside(slot->thread, site, own - share->credited);
        share->credited = own;
        share->credited_count = MAX(share->sum.count, share->credited_count);
    }
}

void readings_credit(struct slot_reader *slot)
{
    array_for_each(counter, &slot->read_counters)
        credit(slot, counter);
}

void readings_reset(struct slot_reader *slot)
{
    array_for_each(counter, &slot->read_counters) {
        array_resize(&counter->shares, slot->nodes.count);
        for (size_t index = 0; index < slot->nodes.count; index++)
            counter->shares.items[index] =
                (struct share){.earlier_calls = slot->nodes.items[index].calls};
    }
}

void readings_finish(struct slot_reader *slot)
{
    array_for_each(counter, &slot->read_counters)
        array_finish(&counter->shares);
    array_finish(&slot->read_counters);
}
