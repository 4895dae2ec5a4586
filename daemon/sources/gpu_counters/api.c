/* Opens CUPTI and the driver, and puts their failures into words. */
#include "daemon/sources/gpu_counters/api.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "shared/cuda/finder.h"
#include "shared/util/text.h"

#define API_LOAD(name)               \
    api.name = dlsym(handle, #name); \
    missing = api.name || missing ? missing : #name;

struct api api;

static const char *describe(CUptiResult result)
{
    switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
        return "the driver keeps GPU counters for administrators; run with CAP_SYS_ADMIN, or have "
               "the nvidia module loaded with NVreg_RestrictProfilingToAdminUsers=0";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
        return "this virtual GPU gives no counters; have profiling enabled for it on the host";
    case CUPTI_ERROR_HARDWARE_BUSY:
        return "another tool holds the counters; end it, or for DCGM run `dcgmi profile --pause`";
    case CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED:
        return "CUPTI samples no counters on this MIG instance; use a whole GPU";
    default:
        return NULL;
    }
}

int api_explain(CUptiResult result, const char *function, struct error *error)
{
    const char *name = NULL;

    if (result == CUPTI_SUCCESS)
        return 0;
    if (describe(result))
        return error_set(error, EPERM, "%s", describe(result));
    api.cuptiGetResultString(result, &name);
    return error_set(error, EIO,
                     "%s failed with %s (%d); check that no other profiler or DCGM holds the "
                     "counters, that NVreg_RestrictProfilingToAdminUsers is 0, and that CUPTI is "
                     "not newer than the driver",
                     function, name ? name : "an unknown error", (int)result);
}

/* CUPTI asks for it by name, and the loader may know another release's, or none. */
static void open_neighbour(const char *cupti_path)
{
    char *path =
        text_format("%.*slibnvperf_host.so", (int)(basename(cupti_path) - cupti_path), cupti_path);

    dlopen(path, RTLD_LAZY);
    free(path);
}

int api_open_host(int driver_version, struct error *error)
{
    static struct cupti_library library;
    int result = library.handle ? 0 : cupti_find(&library, driver_version);
    void *handle = library.handle;
    const char *missing = NULL;

    if (result < 0)
        return error_set(error, -result, "%s", library.problem);
    CUPTI_FUNCTIONS(API_LOAD)
    if (missing)
        return error_set(error, ENOTSUP,
                         "%s is too old for PM sampling (it lacks %s); set " CUPTI_ROOT_VARIABLE
                         " to CUDA 12.6 or later",
                         library.path, missing);
    open_neighbour(library.path);

    PARAMETERS(CUpti_Profiler_Host_GetSupportedChips, chips);
    if (api.cuptiProfilerHostGetSupportedChips(&chips) != CUPTI_SUCCESS || !chips.numChips)
        return error_set(error, ENOENT,
                         "%s knows no GPU, as when libnvperf_host.so is not beside it; "
                         "set " CUPTI_ROOT_VARIABLE " to a whole CUDA Toolkit",
                         library.path);
    return 0;
}

static int open_driver(struct error *error)
{
    void *handle = dlopen("libcuda.so.1", RTLD_LAZY);
    const char *missing = NULL;
    int count = 0;

    if (!handle)
        return error_set(error, ENODEV,
                         "there is no NVIDIA driver (libcuda.so.1); run on a node with a GPU");
    DRIVER_FUNCTIONS(API_LOAD)
    if (missing)
        return error_set(error, ENOTSUP, "the NVIDIA driver is too old (it lacks %s); update it",
                         missing);

    CUresult result = api.cuInit(0);
    if (result == CUDA_SUCCESS)
        result = api.cuDeviceGetCount(&count);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NO_DEVICE)
        return error_set(error, ENODEV,
                         "the NVIDIA driver does not start (CUDA error %d); see whether nvidia-smi "
                         "works here",
                         (int)result);
    if (count <= 0)
        return error_set(error, ENODEV,
                         "no GPU is visible; check CUDA_VISIBLE_DEVICES and the job's allocation");
    return count;
}

int api_open_devices(struct error *error)
{
    PARAMETERS(CUpti_Profiler_Initialize, profiler);

    /* Under another perfd-run or profiler, that one's module must stay out of this process. */
    unsetenv("CUDA_INJECTION64_PATH");

    int count = open_driver(error);
    if (count < 0)
        return count;

    int result = api_open_host(cupti_driver_version(), error);
    if (result == 0)
        result = API_CALL(error, cuptiProfilerInitialize, &profiler);
    return result < 0 ? result : count;
}
