/* Has NVIDIA's driver load the cuda module into the job. */
#include "cli/launch/cuda.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "shared/cuda/finder.h"
#include "shared/util/text.h"

#define INJECTION_VARIABLE "CUDA_INJECTION64_PATH"
#define MODULE "libperfd-cuda.so"

int cuda_check_module(const struct libraries *libraries, struct error *error)
{
    const char *other = getenv(INJECTION_VARIABLE);

    if (!libraries_have(libraries, "cuda", MODULE))
        return error_set(error, ENOENT,
                         MODULE " is not installed; build perfd with the CUDA Toolkit's headers "
                                "and -Dcuda=enabled");
    if (other && *other && strcmp(basename(other), MODULE) != 0)
        return error_set(error, EBUSY,
                         INJECTION_VARIABLE " names another tool (%s), which comes first; unset it "
                                            "to record GPU activity",
                         other);
    return 0;
}

int cuda_probe(struct error *finding)
{
    int driver = cupti_driver_version();
    struct cupti_library library;

    if (!driver)
        return error_set(finding, ENODEV,
                         "this node has no NVIDIA driver (libcuda.so.1 cannot be loaded); install "
                         "one, or in a container pass the GPU in");

    int result = cupti_find(&library, driver);
    if (result < 0)
        return error_set(finding, -result, "%s", library.problem);
    error_set(finding, 0, "through %s, with a driver for CUDA %d.%d", library.path, driver / 1000,
              driver % 1000 / 10);
    return 0;
}

void cuda_export(const struct libraries *libraries)
{
    char *path = libraries_find(libraries, "cuda", MODULE);

    setenv(INJECTION_VARIABLE, path, 1);
    free(path);
}
