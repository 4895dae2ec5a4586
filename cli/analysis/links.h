/*
 * What messages say of the clocks of two hosts. A clock has a few links, however many peers it has,
 * and a link keeps a few crossings for each piece of the run, however many there were.
 */
#pragma once

#include "cli/profile/profile.h"

#define HULL_MAX 32
#define PARTINGS_MAX 15

/* Something on one host, and something on another that cannot have been earlier. Local times. */
struct crossing {
    double cause_ns;
    double effect_ns;
};

/* The quickest crossings at any drift: their lower convex hull, in order of time. */
typedef ARRAY(struct crossing) hull;

struct link {
    uint32_t clocks[2];
    hull *hulls[2];                      /* By the cause's side, then by its clock's piece. */
    double partings_ns[PARTINGS_MAX][2]; /* By side: when both left some collectives. */
    uint64_t parting_count;              /* Of which those are a sample. */
};

/* Each has its own allowance of links. */
enum link_use {
    LINK_FOR_MESSAGES,
    LINK_TO_HUB,
    LINK_TO_LATEST,
    LINK_USES,
};

struct links {
    const struct profile *profile;
    ARRAY(struct link *) all;
    struct map by_clocks;
    uint8_t (*spent)[LINK_USES]; /* By clock, like the next. */
    uint32_t *groups;            /* A forest of the clocks that links connect. */
};

void links_init(struct links *links, const struct profile *profile);
void links_finish(struct links *links);

/* Returns null if the two are connected already, and have used up their allowances. */
struct link *links_get(struct links *links, uint32_t one, uint32_t other, enum link_use use);

void links_add_crossing(const struct links *links, struct link *link, uint32_t cause_clock,
                        struct crossing crossing);
void link_add_parting(struct link *link, uint32_t clock, double own_ns, double other_ns);

static inline int link_side(const struct link *link, uint32_t clock)
{
    return link->clocks[1] == clock;
}
