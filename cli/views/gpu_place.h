/* Where on the host a GPU's work came from: a measured path, and the stack inside it. */
#pragma once

#include "cli/profile/profile.h"

/* All zeros is an empty one. */
struct gpu_place {
    uint32_t path;
    uint32_t stack;
    uint64_t path_ns; /* What made it win. */
};

/* Makes `winner` the path, and in it the stack, with the most time so far in this contest. */
void gpu_place_vote(struct gpu_place *winner, struct map *times, uint32_t contest,
                    const struct gpu_work *work);

/* A program with no regions has only the stack to show. */
static inline bool gpu_place_is_stack(const struct profile *profile, struct gpu_place place)
{
    return place.stack &&
           (!place.path || profile->paths.nodes.items[place.path].name == NAME_UNKNOWN);
}
