/* Has NVTX in the job load perfd's module. */
#include "cli/launch/nvtx.h"

#include <stdlib.h>
#include <unistd.h>

#include "shared/util/text.h"

/* From the core's folder: under a prefix, and in the build tree. */
static const char *const places[] = {"/perfd/nvtx.so", "/nvtx/nvtx.so"};

bool nvtx_export(const struct libraries *libraries)
{
    const char *given = getenv(NVTX_VARIABLE);

    for (size_t i = 0; i < LENGTH(places); i++) {
        char *path = text_format("%s%s", libraries->core_folder, places[i]);

        if (!given && access(path, R_OK) == 0)
            setenv(NVTX_VARIABLE, path, 0);
        free(path);
        if (given && text_ends_with(given, places[i]))
            return true;
    }
    return !given || !*given;
}
