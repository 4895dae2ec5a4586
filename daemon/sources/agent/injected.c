/* The switch of an injected agent, and the baseline of its totals. */
#include "daemon/sources/agent/injected.h"

#include <fcntl.h>

#include "daemon/sources/agent/totals.h"

/* Each holder has a shared lock on this byte of the segment, which goes if it is killed. */
#define HOLDERS_BYTE 1

static bool lock(const struct segment_reader *segment, short type)
{
    struct flock range = {.l_type = type, .l_start = HOLDERS_BYTE, .l_len = 1};

    return fcntl(segment->fd, F_SETLK, &range) == 0;
}

void injected_hold(struct segment_reader *segment)
{
    if (segment->injection && segment->recorder->options->injects && !segment->is_released &&
        lock(segment, F_RDLCK)) {
        injection_turn(&segment->header->injection, true);
        segment->recorder->node->injected = true;
    }
}

void injected_release(struct segment_reader *segment)
{
    if (!segment->injection)
        return;
    segment->is_released = true;
    /* First, or two holders that leave at once would each leave it to the other. */
    lock(segment, F_UNLCK);
    if (lock(segment, F_WRLCK))
        injection_turn(&segment->header->injection, false);
    lock(segment, F_UNLCK);
}

static bool is_mpi(const struct segment_reader *segment, uint32_t name)
{
    return name < segment->geometry.names && segment_names(segment->header)[name].kind == NAME_MPI;
}

static void pass_over_calls(struct slot_reader *slot)
{
    const struct segment_reader *segment = slot->segment;
    uint64_t now_ticks =
        pause_clock(segment->header->pause.state, clock_read_ticks(segment->timebase->source));

    for (size_t index = TALLY_FIRST_FREE; index < slot->nodes.count; index++) {
        volatile struct tally_node *tally = &slot_nodes(slot->shared)[index];
        struct node_state *node = &slot->nodes.items[index];

        if (!is_mpi(segment, tally->name))
            continue;
        node->calls = tally->calls;
        node->total_ticks = tally_total_ticks(tally->total_ticks, now_ticks);
        slot->cost_ticks += (double)node->calls * segment->timed_cost_ticks;
        slot->omitted_events += 2 * node->calls;
        if (!segment->is_guest)
            tally->inverted_min_ticks = tally->max_ticks = 0;
    }
}

static void pass_over_traffic(struct slot_reader *slot)
{
    const struct segment_geometry *geometry = &slot->segment->geometry;
    const volatile struct tally_sum *sums = slot_sums(slot->shared, geometry);
    uint32_t count = slot->shared->sum_count;

    for (uint32_t index = 0; index < MIN(count, geometry->sums); index++) {
        if (sums[index].kind < SUM_COUNTER_SET)
            *array_at(&slot->sums, index) =
                (struct sum_state){.count = sums[index].count, .bytes = sums[index].bytes};
    }
}

void injected_take_baseline(struct slot_reader *slot)
{
    totals_read_nodes(slot);
    pass_over_calls(slot);
    pass_over_traffic(slot);
}
