/*
 * The stand-in for libcuda.so.1. It has two GPUs, unless CUDA_VISIBLE_DEVICES lists their numbers.
 * DOUBLE_DRIVER_VERSION is the CUDA that it serves.
 */
#include <dlfcn.h>
#include <string.h>

#include "cuda_double.h"

#define DEVICES_MAX 8

const struct double_tracer *double_tracer;

static enum {
    UNSTARTED,
    STARTING,
    RUNNING,
    SHUT_DOWN
} state;
static int numbers[DEVICES_MAX];
static int device_count;

static void list_devices(void)
{
    char *list = getenv("CUDA_VISIBLE_DEVICES");

    for (list = list ? list : "0,1"; *list && device_count < DEVICES_MAX; list += *list == ',')
        numbers[device_count++] = (int)strtol(list, &list, 10);
}

static void describe(int device, char *name, int size, CUuuid *uuid)
{
    snprintf(name, (size_t)size, "Double GPU");
    memset(uuid->bytes, 0xd0 + numbers[device], sizeof(uuid->bytes));
}

static void report_devices(void)
{
    static char name[32];

    for (int device = 0; double_tracer && device < device_count; device++) {
        CUpti_ActivityDevice4 record = {
            .kind = CUPTI_ACTIVITY_KIND_DEVICE, .id = device, .name = name, .isCudaVisible = true};

        describe(device, name, sizeof(name), &record.uuid);
        double_tracer->add(&record, sizeof(record), 0);
    }
}

static void shut_down(void)
{
    state = SHUT_DOWN;
}

CUresult cuInit(unsigned flags)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");

    double_require(state != STARTING, "cuInit was called from the injection");
    if (flags || state != UNSTARTED)
        return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    state = STARTING;

    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = library ? dlsym(library, "InitializeInjection") : NULL;
    if (initialize)
        double_require(initialize() == 1, "the injection failed");
    list_devices();
    state = RUNNING;
    report_devices();
    /* So the driver is gone by the time that the injection's own handler runs. */
    atexit(shut_down);
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = (int)double_setting("DOUBLE_DRIVER_VERSION", CUDA_VERSION);
    return CUDA_SUCCESS;
}

static CUresult check(int device)
{
    if (state != RUNNING)
        return state == SHUT_DOWN ? CUDA_ERROR_DEINITIALIZED : CUDA_ERROR_NOT_INITIALIZED;
    return device >= 0 && device < device_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return check(ordinal);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    if (check(device) == CUDA_SUCCESS)
        describe(device, name, size, &(CUuuid){0});
    return check(device);
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    if (check(device) == CUDA_SUCCESS)
        describe(device, NULL, 0, uuid);
    return check(device);
}
