/* Tells which open calls of a worker have ended with its parallel region. */
#include "daemon/sources/agent/teams.h"

struct team_end teams_read_end(const struct slot_reader *slot)
{
    uint64_t ticks = slot->shared->team_end.ticks;

    return (struct team_end){ticks, pause_clock(slot->shared->team_end.pause_state, ticks)};
}

bool teams_has_ended(const struct slot_reader *slot, struct team_end end, uint32_t node)
{
    const volatile struct tally_node *tally = &slot_nodes(slot->shared)[node];
    uint32_t name = tally->name;

    /* One that began later belongs to the next region. */
    return end.ticks && node >= TALLY_FIRST_FREE && name < slot->segment->geometry.names &&
           segment_names(slot->segment->header)[name].kind == NAME_OPENMP &&
           tally->start_ticks <= end.clock_ticks;
}

uint32_t teams_skip_ended(const struct slot_reader *slot, struct team_end end, uint32_t node)
{
    while (teams_has_ended(slot, end, node))
        node = slot->nodes.items[node].parent;
    return node;
}
