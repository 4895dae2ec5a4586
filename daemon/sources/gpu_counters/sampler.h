/* The built-in plugin that samples a node's GPUs, in a process of its own. */
#pragma once

#include <stdatomic.h>

#include "agent/include/perfd_plugin.h"
#include "daemon/options.h"

#define GPU_WISHES_MAX 128
#define GPU_WISH_SIZE 48

/* The GPUs that are the job's, in memory that the daemon writes and the sampler reads. */
struct gpu_wishes {
    bool takes_all; /* That the sampler sees. */
    /* The first rank's CUDA_VISIBLE_DEVICES would hide the others' GPUs. */
    bool ignores_visibility;
    _Atomic uint32_t count;
    char names[GPU_WISHES_MAX][GPU_WISH_SIZE]; /* Each as an entry of CUDA_VISIBLE_DEVICES. */
};

/* Call it before the fork. It loads nothing. */
const struct perfd_plugin *gpu_sampler_prepare(const struct gpu_counter_options *options,
                                               const struct gpu_wishes *wishes);
