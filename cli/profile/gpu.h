/* The data of GPUs: its totals, and its replay for a window. */
#pragma once

#include "cli/profile/replay.h"

void gpu_link(struct profile *profile, struct file *file, const struct rows *rows);

void gpu_read(const struct file *file, const Perfd__V1__GpuChunk *chunk,
              void (*take)(void *context, const struct timeline_gpu_work *entry), void *context);

/* Adds an entry to the profile's work. `indexes` is kept between calls. */
void gpu_replay(struct profile *profile, const struct window *window, struct map *indexes,
                const struct timeline_gpu_work *entry);

/* Gives each path's idle time to the stacks that were sampled in it, as far as they reach. */
void gpu_divide_idle(struct profile *profile);

void gpu_work_add(struct gpu_work *sum, const struct gpu_work *work);

static inline bool gpu_work_is_on_device(const struct gpu_work *work)
{
    return work->kind <= GPU_WORK_IDLE;
}
