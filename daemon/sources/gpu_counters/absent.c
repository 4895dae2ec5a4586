/* Stands in for GPU counters in a build without CUPTI's headers. */
#include <errno.h>

#include "daemon/sources/gpu_counters/catalog.h"
#include "daemon/sources/gpu_counters/sampler.h"

#define REASON                                                                                   \
    "perfd was built without GPU counters; build it with the headers of CUDA 13 and its CUPTI, " \
    "and -Dcuda=enabled"

int gpu_catalog_list(UNUSED const struct gpu_metric_listing *listing, struct error *error)
{
    return error_set(error, ENOTSUP, REASON);
}

int gpu_catalog_check(UNUSED const struct gpu_counter_options *options, UNUSED struct error *error)
{
    return 0;
}

static const char *start(UNUSED const struct perfd_plugin_host *host, UNUSED const char *arguments)
{
    return REASON;
}

const struct perfd_plugin *gpu_sampler_prepare(UNUSED const struct gpu_counter_options *options,
                                               UNUSED const struct gpu_wishes *wishes)
{
    static const struct perfd_plugin plugin = {PERFD_PLUGIN_VERSION, PERFD_PLUGIN_PUSHED,
                                               .start = start};

    return &plugin;
}
