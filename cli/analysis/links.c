/* Admits links, and keeps their hulls. */
#include "cli/analysis/links.h"

#include <math.h>
#include <string.h>

#include "shared/util/hash.h"
#include "shared/util/memory.h"

static const uint8_t allowances[LINK_USES] = {
    [LINK_FOR_MESSAGES] = 6, [LINK_TO_HUB] = 2, [LINK_TO_LATEST] = 2};

void links_init(struct links *links, const struct profile *profile)
{
    *links = (struct links){.profile = profile};
    links->spent = memory_new(profile->clocks.count, sizeof(*links->spent));
    links->groups = memory_new(profile->clocks.count, sizeof(*links->groups));
    for (uint32_t i = 0; i < profile->clocks.count; i++)
        links->groups[i] = i;
}

void links_finish(struct links *links)
{
    array_for_each(item, &links->all) {
        struct link *link = *item;

        for (int side = 0; side < 2; side++) {
            for (uint32_t i = 0; i < links->profile->clocks.items[link->clocks[side]].piece_count;
                 i++)
                array_finish(&link->hulls[side][i]);
            free(link->hulls[side]);
        }
        free(link);
    }
    array_finish(&links->all);
    map_finish(&links->by_clocks);
    free(links->spent);
    free(links->groups);
}

static uint32_t find_group(struct links *links, uint32_t clock)
{
    while (links->groups[clock] != clock)
        clock = links->groups[clock] = links->groups[links->groups[clock]];
    return clock;
}

static bool admit(struct links *links, uint32_t one, uint32_t other, enum link_use use)
{
    uint8_t *spent =
        &links->spent[links->spent[one][use] < links->spent[other][use] ? one : other][use];
    uint32_t group = find_group(links, one);
    uint32_t other_group = find_group(links, other);

    links->groups[group] = other_group;
    if (*spent >= allowances[use])
        return group != other_group;
    ++*spent;
    return true;
}

struct link *links_get(struct links *links, uint32_t one, uint32_t other, enum link_use use)
{
    const uint32_t clocks[] = {MIN(one, other), MAX(one, other)};
    struct link *link = map_get(&links->by_clocks, clocks, sizeof(clocks)).pointer;

    if (link || !admit(links, one, other, use))
        return link;
    link = memory_new(1, sizeof(*link));
    for (int side = 0; side < 2; side++) {
        link->clocks[side] = clocks[side];
        link->hulls[side] =
            memory_new(links->profile->clocks.items[clocks[side]].piece_count, sizeof(hull));
    }
    map_put(&links->by_clocks, clocks, sizeof(clocks))->pointer = link;
    array_append(&links->all, link);
    return link;
}

static double transit_ns(struct crossing crossing)
{
    return crossing.effect_ns - crossing.cause_ns;
}

/* How much quicker a crossing is than the line between its neighbours. */
static double depth_ns(struct crossing before, struct crossing own, struct crossing after)
{
    double share = (own.cause_ns - before.cause_ns) / (after.cause_ns - before.cause_ns);

    return transit_ns(before) + (transit_ns(after) - transit_ns(before)) * share - transit_ns(own);
}

/* Removes what is no longer on the hull, or else, if there are too many, what matters least. */
static void prune(hull *points)
{
    while (points->count > 2) {
        struct crossing *items = points->items;
        double least_ns = INFINITY;
        size_t least = 1;

        for (size_t i = 1; i + 1 < points->count; i++) {
            double own_ns = depth_ns(items[i - 1], items[i], items[i + 1]);

            if (own_ns < least_ns) {
                least_ns = own_ns;
                least = i;
            }
        }
        if (least_ns > 0 && points->count <= HULL_MAX)
            return;
        memmove(&items[least], &items[least + 1], (--points->count - least) * sizeof(*items));
    }
}

void links_add_crossing(const struct links *links, struct link *link, uint32_t cause_clock,
                        struct crossing crossing)
{
    double share;
    uint32_t piece =
        clock_find_piece(&links->profile->clocks.items[cause_clock], crossing.cause_ns, &share);
    hull *points = &link->hulls[link_side(link, cause_clock)][piece];
    size_t index = points->count;

    while (index > 0 && points->items[index - 1].cause_ns > crossing.cause_ns)
        index--;
    if (index > 0 && points->items[index - 1].cause_ns == crossing.cause_ns) {
        points->items[index - 1].effect_ns =
            MIN(points->items[index - 1].effect_ns, crossing.effect_ns);
    } else if (index > 0 && index < points->count &&
               depth_ns(points->items[index - 1], crossing, points->items[index]) <= 0) {
        return;
    } else {
        array_resize(points, points->count + 1);
        memmove(&points->items[index + 1], &points->items[index],
                (points->count - 1 - index) * sizeof(crossing));
        points->items[index] = crossing;
    }
    prune(points);
}

void link_add_parting(struct link *link, uint32_t clock, double own_ns, double other_ns)
{
    uint64_t count = ++link->parting_count;
    uint64_t index = count <= PARTINGS_MAX ? count - 1 : hash_mix(count, 1) % count;
    int side = link_side(link, clock);

    if (index < PARTINGS_MAX) {
        link->partings_ns[index][side] = own_ns;
        link->partings_ns[index][!side] = other_ns;
    }
}
