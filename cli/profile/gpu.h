/* The data of GPUs: its totals, and its replay for a window. */
#pragma once

#include "cli/profile/replay.h"

void gpu_link(struct profile *profile, struct file *file, const struct rows *rows);

/* Adds a chunk to the profile's work, and returns how many rows are new. `indexes` is kept. */
size_t gpu_replay(struct profile *profile, const struct file *file, const struct window *window,
                  struct map *indexes, const Perfd__V1__GpuChunk *chunk);

/* Gives each path's idle time to the stacks that were sampled in it, as far as they reach. */
void gpu_divide_idle(struct profile *profile);

void gpu_work_add(struct gpu_work *sum, const struct gpu_work *work);

static inline bool gpu_work_is_on_device(const struct gpu_work *work)
{
    return work->kind <= GPU_WORK_IDLE;
}
