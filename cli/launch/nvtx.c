/* Has NVTX in the job load perfd's module. */
#include "cli/launch/nvtx.h"

#include <stdlib.h>

#include "shared/util/text.h"

#define MODULE "nvtx.so"

bool nvtx_export(const struct libraries *libraries)
{
    const char *given = getenv(NVTX_VARIABLE);
    char *path = given ? NULL : libraries_find(libraries, "nvtx", MODULE);

    if (path)
        setenv(NVTX_VARIABLE, path, 0);
    free(path);
    return !given || !*given || text_ends_with(given, "/perfd/" MODULE) ||
           text_ends_with(given, "/nvtx/" MODULE);
}
