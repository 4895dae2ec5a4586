/* Who is in each communicator, and in which order. The timeline has only world ranks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared/util/array.h"
#include "shared/util/map.h"

#define COMMUNICATORS_WORLD_ID 1
#define COMMUNICATORS_NONE UINT32_MAX

struct member {
    uint32_t world_rank;
    uint32_t order; /* Its own rank plus 1, or 0 if it was not seen to make the communicator. */
    uint32_t side;  /* 1 or 2 in an intercommunicator, or else 0. */
};

struct communicator {
    uint32_t parent;       /* A smaller index, or COMMUNICATORS_NONE. */
    uint32_t maker;        /* The name of the call that made it, or 0. */
    uint32_t window;       /* The trace's reference of the window that it stands for, plus 1. */
    size_t first_side_end; /* Of the members. It is their count, unless there are two sides. */
    ARRAY(struct member) members;
};

/* The first item is the world, which lists no members. */
struct communicators {
    uint32_t world_size;
    ARRAY(struct communicator) list;
    struct map indexes;   /* From an id to an index plus 1. */
    struct map positions; /* From an index and a world rank to a position among members, plus 1. */
};

void communicators_init(struct communicators *communicators, uint32_t world_size);
void communicators_finish(struct communicators *communicators);

/* Returns the index of an id, after adding it if it is new. */
uint32_t communicators_add(struct communicators *communicators, uint64_t id);
/* Says that a rank is a member. Returns null for the world, and for a rank outside it. */
struct member *communicators_join(struct communicators *communicators, uint32_t index,
                                  uint64_t world_rank);
/* Puts the members in order. Only the functions below may follow. */
void communicators_settle(struct communicators *communicators);

/* These two may return COMMUNICATORS_NONE. The rank counts within the member's own side. */
uint32_t communicators_find(const struct communicators *communicators, uint64_t id);
uint32_t communicators_rank(const struct communicators *communicators, uint32_t index,
                            uint64_t world_rank);

static inline bool communicator_is_inter(const struct communicator *communicator)
{
    return communicator->first_side_end < communicator->members.count;
}
