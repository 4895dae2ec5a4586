/* Puts communicators together from what each rank says of itself and of its peers. */
#include "cli/export/otf2/communicators.h"

#include "shared/util/number.h"

void communicators_init(struct communicators *communicators, uint32_t world_size)
{
    *communicators = (struct communicators){.world_size = world_size};
    array_push(&communicators->list)->parent = COMMUNICATORS_NONE;
}

void communicators_finish(struct communicators *communicators)
{
    array_for_each(communicator, &communicators->list)
        array_finish(&communicator->members);
    array_finish(&communicators->list);
    map_finish(&communicators->indexes);
    map_finish(&communicators->positions);
}

uint32_t communicators_find(const struct communicators *communicators, uint64_t id)
{
    if (id == COMMUNICATORS_WORLD_ID)
        return 0;

    uint64_t number = map_get(&communicators->indexes, &id, sizeof(id)).number;
    return number ? (uint32_t)number - 1 : COMMUNICATORS_NONE;
}

uint32_t communicators_add(struct communicators *communicators, uint64_t id)
{
    uint32_t index = communicators_find(communicators, id);

    if (index != COMMUNICATORS_NONE)
        return index;
    array_push(&communicators->list)->parent = COMMUNICATORS_NONE;
    map_put(&communicators->indexes, &id, sizeof(id))->number = communicators->list.count;
    return (uint32_t)communicators->list.count - 1;
}

struct member *communicators_join(struct communicators *communicators, uint32_t index,
                                  uint64_t world_rank)
{
    if (index == 0 || world_rank >= communicators->world_size)
        return NULL;

    struct communicator *communicator = &communicators->list.items[index];
    const uint32_t key[] = {index, (uint32_t)world_rank};
    union map_value *position = map_put(&communicators->positions, key, sizeof(key));
    if (!position->number) {
        array_push(&communicator->members)->world_rank = key[1];
        position->number = communicator->members.count;
    }
    return &communicator->members.items[position->number - 1];
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;

    return COMPARE(a->side, b->side)       ?: COMPARE(a->order, b->order)
           ?: COMPARE(a->world_rank, b->world_rank);
}

/* What only some members told is of no use, and the order of the world then stands in. */
static void order_members(struct communicator *communicator)
{
    bool is_known = true;
    size_t first_side_count = 0;

    array_for_each(member, &communicator->members) {
        is_known &= member->order > 0;
        first_side_count += member->side == 1;
    }
    array_for_each(member, &communicator->members) {
        if (!is_known)
            member->order = member->side = 0;
    }
    array_sort(&communicator->members, compare_members);
    communicator->first_side_end =
        is_known && first_side_count ? first_side_count : communicator->members.count;
}

void communicators_settle(struct communicators *communicators)
{
    for (uint32_t index = 1; index < communicators->list.count; index++) {
        struct communicator *communicator = &communicators->list.items[index];

        order_members(communicator);
        for (size_t i = 0; i < communicator->members.count; i++) {
            const uint32_t key[] = {index, communicator->members.items[i].world_rank};

            map_put(&communicators->positions, key, sizeof(key))->number = i + 1;
        }
    }
}

uint32_t communicators_rank(const struct communicators *communicators, uint32_t index,
                            uint64_t world_rank)
{
    if (index == COMMUNICATORS_NONE || world_rank >= communicators->world_size)
        return COMMUNICATORS_NONE;
    if (index == 0)
        return (uint32_t)world_rank;

    const uint32_t key[] = {index, (uint32_t)world_rank};
    size_t position = map_get(&communicators->positions, key, sizeof(key)).number;
    size_t first_side_end = communicators->list.items[index].first_side_end;
    if (!position)
        return COMMUNICATORS_NONE;
    return (uint32_t)(position > first_side_end ? position - 1 - first_side_end : position - 1);
}
