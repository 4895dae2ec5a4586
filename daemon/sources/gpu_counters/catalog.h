/* Which GPU metrics there are. Both functions load CUPTI for good, so no daemon may call them. */
#pragma once

#include "daemon/options.h"
#include "shared/util/error.h"

struct gpu_metric_entry {
    const char *chip;
    const char *name;
    const char *unit;
    const char *description;
    size_t passes; /* Only one of a single pass can be sampled. */
};

struct gpu_metric_listing {
    const char *chip; /* Null for those of this machine. */
    const char *word; /* Null for all. A metric's base name lists each of its endings. */
    void (*take)(void *context, const struct gpu_metric_entry *entry);
    void *context;
};

int gpu_catalog_list(const struct gpu_metric_listing *listing, struct error *error);

/* Fails for a metric that no chip has. With no CUPTI to ask, all pass. It starts no driver. */
int gpu_catalog_check(const struct gpu_counter_options *options, struct error *error);
