/* Finds the place that has most of some GPU work. */
#include "cli/views/gpu_place.h"

void gpu_place_vote(struct gpu_place *winner, struct map *times, uint32_t contest,
                    const struct gpu_work *work)
{
    uint32_t path = work->origin.path;
    /* By the size of the key: a path's time, a stack's time, and a path's leading stack. */
    const uint32_t key[] = {contest, path, work->stack};
    const uint32_t leader_key[] = {contest, path, 0, 0};
    uint64_t path_ns = map_put(times, key, 2 * sizeof(*key))->number += work->time_ns;
    uint64_t stack_ns = map_put(times, key, sizeof(key))->number += work->time_ns;
    const uint32_t rival[] = {contest, path,
                              (uint32_t)map_get(times, leader_key, sizeof(leader_key)).number};
    uint64_t rival_ns = map_get(times, rival, sizeof(rival)).number;
    /* Idle time with no stack was spent off the CPU, while a launch with none is just not known. */
    bool counts = work->stack || work->kind == GPU_WORK_IDLE;
    bool rival_counts = rival[2] || work->kind == GPU_WORK_IDLE;
    uint32_t stack = counts && (!rival_counts || stack_ns >= rival_ns) ? work->stack : rival[2];

    map_put(times, leader_key, sizeof(leader_key))->number = stack;
    if (path_ns >= winner->path_ns)
        *winner = (struct gpu_place){path, stack, path_ns};
}
