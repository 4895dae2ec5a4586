/* Decides how much of a ring is read, and where its thread is when the ring does not say. */
#include "daemon/sources/agent/drain.h"

#include "daemon/job/merge.h"
#include "daemon/sources/agent/events.h"
#include "daemon/sources/agent/teams.h"
#include "daemon/sources/agent/totals.h"

static struct drain start_drain(struct slot_reader *slot, bool all)
{
    struct segment_reader *segment = slot->segment;
    const struct timebase *timebase = segment->timebase;
    struct thread *thread = slot->thread;

    thread->track.share.source = segment_source_row(segment);
    return (struct drain){
        .slot = slot,
        .thread = thread,
        .timeline = &segment->recorder->timeline,
        .is_stored = !thread_shares_row(thread) && tasks_wants_timeline(thread->process),
        .horizon_ticks = timebase->ticks,
        .horizon_ns = timebase->ns,
        .scaled_ns_per_tick =
            (int64_t)(timebase->ns_per_tick * (double)(1ULL << EVENTS_SCALE_SHIFT)),
        .earliest_ticks = timebase_ticks_until(timebase, segment->start_ns - NS_PER_S),
        .latest_ticks = all ? timebase_ticks_until(timebase, clock_now_ns() + NS_PER_S) : 0,
        .time_ns = MAX(thread->track.cursor.time_ns, segment->start_ns),
    };
}

/* Returns whether any were new. */
static bool count_lost(struct drain *drain)
{
    struct slot_reader *slot = drain->slot;
    uint64_t lost = slot->shared->ring.lost;

    if (lost == slot->lost_events)
        return false;
    if (!segment_count_is_sane(slot->segment, lost, slot->lost_events)) {
        segment_reader_condemn(slot->segment);
        return false;
    }
    timeline_count(&(struct parcel_share){drain->thread->row, drain->thread->track.share.source,
                                          lost - slot->lost_events},
                   false);
    slot->lost_events = lost;
    return true;
}

static void move_on(struct slot_reader *slot, uint64_t words)
{
    if (slot->segment->is_guest)
        slot->ring.tail += words;
    else
        ring_release(&slot->ring, words);
}

/* The writer waits for no guest. It may be a record ahead of the head. */
static bool is_overtaken(const struct slot_reader *slot)
{
    /* The words that were copied must be read before the head is. */
    atomic_thread_fence(memory_order_acquire);
    return slot->segment->is_guest &&
           ring_readable(&slot->ring) + RING_PAYLOAD_MAX + 1 > slot->ring.mask;
}

/* Passes over all that the ring holds, and goes on where the thread is now. */
static void catch_up(struct drain *drain)
{
    struct slot_reader *slot = drain->slot;
    uint64_t words = ring_readable(&slot->ring);
    uint64_t lost = slot->is_old ? 0 : words;
    uint32_t open_node = slot->shared->open_node;

    move_on(slot, words);
    if (slot->is_old) {
        slot->lost_events = slot->resumed_lost_events = slot->earlier_lost_events =
            slot->shared->ring.lost;
        slot->was_reduced = true;
        drain->time_ns = MAX(drain->time_ns, slot->segment->recorder->node->attached_ns);
    }
    slot->is_old = false;
    timeline_count(
        &(struct parcel_share){drain->thread->row, drain->thread->track.share.source, lost}, false);
    events_put_gap(drain, lost);
    if (!totals_has_node(slot, open_node))
        return;
    /* Samples from before the events that follow may have been anywhere. */
    drain->time_ns = MAX(drain->time_ns, drain->horizon_ns);
    merge_until(drain->thread, drain->time_ns);
    events_restate(drain, slot_nearest_on_timeline(slot, open_node));
}

/* A worker that waits for the next region has not yet written the leaves of its last one. */
static void leave_team(struct drain *drain, struct team_end end)
{
    struct slot_reader *slot = drain->slot;
    int64_t ticks = (int64_t)(end.ticks - drain->horizon_ticks);

    while (ticks <= drain->latest_ticks && ticks >= drain->earliest_ticks &&
           teams_has_ended(slot, end, slot->node)) {
        if (!events_leave(drain, end.ticks))
            return;
        slot->early_leaves++;
    }
}

static uint64_t skip_early_leaves(struct slot_reader *slot, const uint64_t *words, uint64_t count)
{
    uint32_t skipped = 0;

    while (skipped < MIN(slot->early_leaves, count) && ring_word_type(words[skipped]) == RING_LEAVE)
        skipped++;
    slot->early_leaves = skipped < count ? 0 : slot->early_leaves - skipped;
    return skipped;
}

/* Returns false if the ring is damaged. */
static bool take_records(struct drain *drain, uint64_t readable)
{
    struct ring_reader *ring = &drain->slot->ring;
    uint64_t block[EVENTS_BLOCK_WORDS];
    int64_t size = 1;

    while (readable > 0 && size > 0 && !drain->slot->segment->damaged) {
        uint64_t count = MIN(readable, EVENTS_BLOCK_WORDS);
        /* A record that starts later may reach into the next block. */
        uint64_t end = count < readable ? count - RING_PAYLOAD_MAX : count;

        ring_copy(ring, block, count);
        if (is_overtaken(drain->slot)) {
            catch_up(drain);
            return true;
        }

        uint64_t taken = skip_early_leaves(drain->slot, block, end);
        size = events_take(drain, block, count, end, &taken);
        move_on(drain->slot, taken);
        readable -= taken;
    }
    return size >= 0;
}

/* A pause writes nothing to the ring, and only the thread that ends one says where it then is. */
static void follow_through_pause(struct drain *drain, uint32_t open_node)
{
    struct slot_reader *slot = drain->slot;
    const struct segment_reader *segment = slot->segment;
    uint32_t node = slot_nearest_on_timeline(slot, open_node);

    if (slot->pause_changes == segment->pause_changes)
        return;
    if (segment->header->pause.state & PAUSE_REASONS) {
        events_move_to(drain, node);
        return;
    }
    slot->pause_changes = segment->pause_changes;
    drain->time_ns = MAX(drain->time_ns, drain->horizon_ns);
    events_restate(drain, node);
}

void drain_ring(struct slot_reader *slot, bool all)
{
    struct team_end team_end = teams_read_end(slot);
    uint64_t readable = ring_readable(&slot->ring);

    /* New functions are looked up at once, while their files are sure to be there. */
    totals_read_nodes(slot);
    if (slot->segment->damaged)
        return;

    struct drain drain = start_drain(slot, all);
    if (slot->is_old || is_overtaken(slot)) {
        catch_up(&drain);
        readable = 0;
    }

    bool is_losing = count_lost(&drain);
    if (is_losing)
        slot->gap_end_ns = drain.horizon_ns;
    if (readable > slot->ring.mask + 1 || !take_records(&drain, readable)) {
        segment_reader_condemn(slot->segment);
        return;
    }
    /* A stray write to the tail would leave the writer with no room. */
    if (slot->shared->ring.tail != slot->ring.tail)
        move_on(slot, 0);

    uint32_t open_node = slot->shared->open_node;
    if (is_losing || ring_readable(&slot->ring) || open_node >= slot->nodes.count)
        return;
    open_node = teams_skip_ended(slot, team_end, open_node);
    if (!slot->gap_start_ns)
        leave_team(&drain, team_end);
    /* A gap ends only with the next event, but a thread with none is where its tally says. */
    if (slot->gap_start_ns)
        events_move_to(&drain, open_node);
    else if (!all)
        follow_through_pause(&drain, open_node);
}

void drain_end_gap(struct slot_reader *slot)
{
    struct drain drain = start_drain(slot, false);

    if (slot->thread->end_ns)
        slot->gap_end_ns = MIN(slot->gap_end_ns, slot->thread->end_ns);
    events_end_gap(&drain, slot->lost_events, slot->gap_end_ns);
}
