/* Puts ranks into the few ranges that a wait has room for. */
#include "agent/mpi/wrappers/await.h"

static bool give_up(struct tally_wait *wait)
{
    wait->range_count = 0;
    return false;
}

static bool add_member(struct communicator *communicator, int rank)
{
    struct wait_range *ranges = communicator->ranges;
    uint32_t *count = &communicator->range_count;
    struct wait_range *last = *count ? &ranges[*count - 1] : NULL;

    if (rank == MODULE_NO_RANK)
        return false;
    if (last && last->count == 1 && rank > last->first)
        last->stride = (uint32_t)(rank - last->first);
    if (last && (uint32_t)(rank - last->first) == last->count * last->stride)
        last->count++;
    else if (*count < WAIT_RANGES_MAX)
        ranges[(*count)++] = (struct wait_range){rank, 1, 1};
    else
        return false;
    return true;
}

void await_describe_members(struct communicator *communicator)
{
    bool fits = true;

    communicator->range_count = 0;
    for (int peer = 0; fits && peer < communicator->peer_count; peer++)
        fits = add_member(communicator, communicator_world_rank(communicator, peer));
    if (!fits)
        communicator->range_count = 0;
}

/* The wait lies in shared memory, so nothing that is read back from it may be trusted. */
bool await_add_members(struct tally_wait *wait, const struct communicator *communicator)
{
    uint32_t count = wait->range_count;

    if (!communicator->range_count || count > WAIT_RANGES_MAX - communicator->range_count)
        return give_up(wait);
    for (uint32_t i = 0; i < communicator->range_count; i++)
        wait->ranges[count + i] = communicator->ranges[i];
    wait->range_count = count + communicator->range_count;
    return true;
}

bool await_add_peer(struct tally_wait *wait, const struct communicator *communicator, int peer)
{
    int rank = communicator_world_rank(communicator, peer);
    uint32_t count = wait->range_count;

    if (peer == MPI_ANY_SOURCE)
        return await_add_members(wait, communicator);
    if (rank == MODULE_NO_RANK || count > WAIT_RANGES_MAX)
        return give_up(wait);
    for (uint32_t i = 0; i < count; i++) {
        if (wait->ranges[i].first == rank)
            return true;
    }
    if (count == WAIT_RANGES_MAX)
        return give_up(wait);
    wait->ranges[count] = (struct wait_range){rank, 1, 1};
    wait->range_count = count + 1;
    return true;
}

void await_collective(const struct call *call)
{
    const struct communicator *communicator = call->communicator;
    struct tally_wait *wait = call->goes_on ? NULL : await_begin(WAIT_TO_MEET, communicator);

    if (wait) {
        wait->number = communicator->collective_count + 1;
        await_add_members(wait, communicator);
    }
}
