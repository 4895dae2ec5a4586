/* Fills in a thread's perfd.v1.Position. */
#include "daemon/sources/agent/position.h"

#include <stdio.h>
#include <string.h>

#include "shared/util/mpi.h"

/* A thread that polls less often is doing something else. */
#define POLL_INTERVAL_MAX_NS (100 * NS_PER_MS)
#define RANGE_TEXT_SIZE sizeof("-2147483648-9223372036854775807/4294967295,")

_Static_assert((int)WAIT_TO_SEND == PERFD__V1__POSITION__WAIT__SEND &&
                   (int)WAIT_TO_RECEIVE == PERFD__V1__POSITION__WAIT__RECEIVE &&
                   (int)WAIT_TO_EXCHANGE == PERFD__V1__POSITION__WAIT__EXCHANGE &&
                   (int)WAIT_TO_MEET == PERFD__V1__POSITION__WAIT__COLLECTIVE,
               "waits keep their numbers from the tally");

/* What the thread's MPI calls add up to. */
struct activity {
    uint64_t progress; /* It grows with every call but a poll that found nothing. */
    uint64_t polls;
    uint32_t poll_node; /* The one that was entered last. */
};

static struct activity measure_activity(const struct slot_reader *slot)
{
    const struct ledger *ledger = &slot->segment->recorder->ledger;
    const volatile struct tally_node *tallies = slot_nodes(slot->shared);
    struct activity activity = {.progress = slot->traffic_count};

    for (uint32_t index = TALLY_FIRST_FREE; index < slot->nodes.count; index++) {
        const struct node_state *node = &slot->nodes.items[index];
        const Perfd__V1__Path *path = ledger_row(ledger, LEDGER_PATHS, node->path);
        const Perfd__V1__Site *site = ledger_row(ledger, LEDGER_SITES, path->site);

        if (site->kind != PERFD__V1__SITE__KIND__MPI)
            continue;
        if (!mpi_call_is_poll(site->name)) {
            activity.progress += node->calls;
            continue;
        }
        activity.polls += node->calls;
        if (!activity.poll_node ||
            tallies[index].start_ticks > tallies[activity.poll_node].start_ticks)
            activity.poll_node = index;
    }
    return activity;
}

/* Returns the node of the poll, if the thread has done nothing else in MPI since the last time. */
static uint32_t follow_polls(struct slot_reader *slot, Perfd__V1__Position *next)
{
    struct activity activity = measure_activity(slot);
    uint64_t now_ns = slot->segment->timebase->ns;
    uint64_t last_ns = slot->activity_ns;
    bool has_progressed = activity.progress != slot->progress;

    /* Readings that follow each other closely could miss the polls of a slow loop. */
    if (!has_progressed && activity.polls == slot->polls && now_ns < last_ns + POLL_INTERVAL_MAX_NS)
        return next->poll_path ? activity.poll_node : 0;

    bool is_vain = last_ns && !has_progressed && activity.polls > slot->polls &&
                   (activity.polls - slot->polls) * POLL_INTERVAL_MAX_NS >= now_ns - last_ns;
    next->polling_ns = is_vain ? next->polling_ns ?: last_ns : 0;
    next->poll_path = is_vain ? slot->nodes.items[activity.poll_node].path : 0;
    if (has_progressed && last_ns)
        slot->thread->mpi_progress_ns = now_ns;
    slot->progress = activity.progress;
    slot->polls = activity.polls;
    slot->activity_ns = now_ns;
    return is_vain ? activity.poll_node : 0;
}

static void spell_peers(const struct tally_wait *wait, char *text)
{
    *text = '\0';
    for (uint32_t i = 0; i < MIN(wait->range_count, (uint32_t)WAIT_RANGES_MAX); i++) {
        const struct wait_range *range = &wait->ranges[i];

        text += sprintf(text, "%s%d", i ? "," : "", range->first);
        if (range->count > 1)
            text +=
                sprintf(text, "-%jd",
                        range->first + (intmax_t)(range->count - 1) * (range->stride & INT32_MAX));
        if (range->count > 1 && range->stride != 1)
            text += sprintf(text, "/%u", range->stride);
    }
}

static bool has_changed(const Perfd__V1__Position *one, const Perfd__V1__Position *other)
{
    return one->path != other->path || one->entered_ns != other->entered_ns ||
           one->poll_path != other->poll_path || one->polling_ns != other->polling_ns ||
           one->wait != other->wait || one->communicator != other->communicator ||
           one->number != other->number;
}

void position_read(struct slot_reader *slot, uint32_t open_node, uint64_t pause_state)
{
    Perfd__V1__Position *position = slot->thread->position;
    const volatile struct tally_node *tally = &slot_nodes(slot->shared)[open_node];
    struct tally_wait wait = *(volatile struct tally_wait *)&slot->shared->wait;
    uint64_t start_ticks = tally->start_ticks;
    bool is_timed = tally->total_ticks < 0;
    char peers[WAIT_RANGES_MAX * RANGE_TEXT_SIZE];

    if (!position)
        return;

    Perfd__V1__Position next = *position;
    uint32_t poll_node = slot->segment->has_mpi ? follow_polls(slot, &next) : 0;
    bool is_waiting = wait.node == open_node && wait.start_ticks == start_ticks && is_timed;
    if (!is_waiting && !(poll_node && wait.node == poll_node))
        wait = (struct tally_wait){0};
    spell_peers(&wait, peers);
    next.wait = wait.kind <= WAIT_TO_MEET ? wait.kind : 0;
    next.communicator = wait.communicator;
    next.number = wait.number;
    next.path = slot->nodes.items[open_node].path;
    if (next.path != position->path || slot->entered_ticks != start_ticks)
        next.entered_ns = is_timed && !(pause_state & PAUSE_REASONS)
                              ? timebase_past_ns(slot->segment->timebase,
                                                 start_ticks + pause_lag_ticks(pause_state))
                              : 0;
    slot->entered_ticks = start_ticks;
    if (has_changed(position, &next)) {
        *position = next;
        ledger_touch(position);
    }
    if (strcmp(position->peers, peers) != 0)
        ledger_set_text(position, &position->peers, peers);
}
