/* Keeps, for each follower, the tightest bound on how far its leader's count is ahead. */
#include "cli/analysis/numbering.h"

#include "shared/util/array.h"
#include "shared/util/map.h"
#include "shared/util/memory.h"

/* Far from every real number, so that what has no known shift is paired with nothing. */
#define UNKNOWN_SHIFT (UINT64_C(1) << 33)

struct follower {
    bool is_known;
    int64_t shift;  /* From its numbers to its leader's. */
    uint64_t ended; /* The last number that it has ended since the leader began one; or 0. */
};

struct lead {
    int32_t member;
    ARRAY(struct follower) followers;
};

struct open_operation {
    struct lead *lead;
    size_t follower;
    uint64_t number;
};

typedef ARRAY(struct open_operation) open_list;

struct numbering {
    bool is_learnt;
    struct map leads;      /* From a series to a struct lead. */
    struct map followers;  /* From a series and a member to an index plus 1. */
    ARRAY(open_list) open; /* By thread. */
};

struct numbering *numbering_create(void)
{
    return memory_new(1, sizeof(struct numbering));
}

void numbering_destroy(struct numbering *numbering)
{
    map_for_each(entry, &numbering->leads) {
        struct lead *lead = entry->value.pointer;

        array_finish(&lead->followers);
        free(lead);
    }
    array_for_each(list, &numbering->open)
        array_finish(list);
    array_finish(&numbering->open);
    map_finish(&numbering->leads);
    map_finish(&numbering->followers);
    free(numbering);
}

void numbering_end_learning(struct numbering *numbering)
{
    numbering->is_learnt = true;
}

static struct lead *find_lead(struct numbering *numbering, const struct operation *operation)
{
    union map_value *value =
        map_put(&numbering->leads, &operation->series, sizeof(operation->series));

    if (!value->pointer) {
        struct lead lead = {.member =
                                operation->leader < 0 ? operation->member : operation->leader};

        value->pointer = memory_copy(&lead, sizeof(lead));
    }
    return value->pointer;
}

static size_t find_follower(struct numbering *numbering, struct lead *lead,
                            const struct operation *operation)
{
    const uint64_t key[] = {operation->series, (uint64_t)operation->member};
    union map_value *index = map_put(&numbering->followers, key, sizeof(key));

    if (!index->number) {
        array_resize(&lead->followers, lead->followers.count + 1);
        index->number = lead->followers.count;
    }
    return index->number - 1;
}

/* Judging by the leader's next operation is right even after a gap in its timeline. */
static void bound_followers(struct lead *lead, uint64_t next)
{
    array_for_each(follower, &lead->followers) {
        int64_t shift = (int64_t)(next - 1 - follower->ended);

        if (follower->ended && (!follower->is_known || shift < follower->shift)) {
            follower->shift = shift;
            follower->is_known = true;
        }
        follower->ended = 0;
    }
}

uint64_t numbering_take(struct numbering *numbering, const struct operation *operation)
{
    struct lead *lead = find_lead(numbering, operation);

    if (operation->member == lead->member) {
        if (!numbering->is_learnt)
            bound_followers(lead, operation->number);
        return operation->number;
    }

    size_t index = find_follower(numbering, lead, operation);
    const struct follower *follower = &lead->followers.items[index];
    if (!numbering->is_learnt && operation->follows_leader) {
        open_list *open = array_at(&numbering->open, operation->thread);

        array_append(open, ((struct open_operation){lead, index, operation->number}));
    }
    if (numbering->is_learnt && follower->is_known)
        return operation->number + (uint64_t)follower->shift;
    return operation->number + UNKNOWN_SHIFT * ((uint64_t)operation->member + 1);
}

void numbering_leave(struct numbering *numbering, uint32_t thread)
{
    open_list *open = array_at(&numbering->open, thread);

    array_for_each(operation, open)
        operation->lead->followers.items[operation->follower].ended = operation->number;
    open->count = 0;
}
