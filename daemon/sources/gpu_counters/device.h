/* PM sampling on one device: the GPU writes samples to a buffer, and they are decoded here. */
#pragma once

#include "daemon/options.h"
#include "daemon/sources/gpu_counters/chip.h"

/* What is sampled on one kind of device. */
struct plan {
    struct chip chip;
    cupti_image config;
    size_t count;
    const char *metrics[GPU_COUNTERS_MAX];
    const char *names[GPU_COUNTERS_MAX];
};

struct device {
    size_t index; /* CUDA's ordinal in this process. */
    struct plan *plan;
    int counters[GPU_COUNTERS_MAX]; /* The runner's, for each metric of the plan. */
    bool is_sampling;
    bool has_overflowed;
    uint64_t sample_count;
    uint32_t valued; /* A bit for each metric that has had a value. */

    CUpti_PmSampling_Object *object;
    cupti_image data;
    uint64_t started_ns;
    uint64_t decoded_ns;
    int64_t skew_ns; /* To add to its times, if they are not on CUPTI's clock. */
};

/* Fails if it cannot be sampled. Else it sets the chip's name and availability. */
int device_identify(const struct device *device, struct chip *chip, struct error *error);
/* Set `plan` first. */
int device_start(struct device *device, struct error *error);
/* Reports the samples so far to the daemon. */
int device_decode(struct device *device, struct error *error);
void device_stop(struct device *device);
/* Only once every device is decoded: in some releases this shuts all of CUPTI down. */
void device_release(struct device *device);
