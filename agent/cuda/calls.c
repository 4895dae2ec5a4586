/* The functions of the runtime and the driver: their names, and which are not worth a record. */
#include "agent/cuda/calls.h"

#include <stdio.h>
#include <string.h>

#include "agent/gpu.h"
#include "shared/util/macros.h"

#define IDS_MAX 2048
#define NAME_SIZE 128
#define CHATTER UINT32_MAX

/* They neither start work nor wait for it, and libraries call them all the time. */
static const char *const chatter[] = {
    "cuCtxGetApiVersion",
    "cuCtxGetCurrent",
    "cuCtxGetDevice",
    "cuCtxPopCurrent",
    "cuCtxPushCurrent",
    "cuCtxSetCurrent",
    "cuDeviceGet",
    "cuDeviceGetAttribute",
    "cuDeviceGetCount",
    "cuDevicePrimaryCtxGetState",
    "cuEventQuery",
    "cuFuncGetAttribute",
    "cuGetProcAddress",
    "cuKernelGetAttribute",
    "cuKernelGetFunction",
    "cuKernelGetName",
    "cuPointerGetAttribute",
    "cuPointerGetAttributes",
    "cuStreamGetCaptureInfo",
    "cuStreamGetCtx",
    "cuStreamIsCapturing",
    "cuStreamQuery",
    "cuThreadExchangeStreamCaptureMode",
    "cudaDeviceGetAttribute",
    "cudaEventQuery",
    "cudaFuncGetAttributes",
    "cudaGetDevice",
    "cudaGetDeviceCount",
    "cudaGetLastError",
    "cudaPeekAtLastError",
    "cudaPointerGetAttributes",
    "cudaStreamGetCaptureInfo",
    "cudaStreamGetPriority",
    "cudaStreamIsCapturing",
    "cudaStreamQuery",
    "cudaThreadExchangeStreamCaptureMode",
};

/* Gives the name that the programmer wrote: cudaMemcpy for cudaMemcpy_ptds_v7000. */
static bool find_name(CUpti_CallbackDomain domain, CUpti_CallbackId id, char name[NAME_SIZE])
{
    const char *full = NULL;

    if (cupti.cuptiGetCallbackName(domain, id, &full) != CUPTI_SUCCESS || !full)
        return false;

    size_t length = strspn(full, "_");
    length += strcspn(full + length, "_");
    snprintf(name, NAME_SIZE, "%.*s", (int)length, full);
    return true;
}

static bool is_chatter(const char *name)
{
    for (size_t i = 0; i < LENGTH(chatter); i++) {
        if (strcmp(name, chatter[i]) == 0)
            return true;
    }
    return false;
}

static void silence(CUpti_CallbackDomain domain, CUptiResult (*enable)(CUpti_CallbackId, uint8_t))
{
    char name[NAME_SIZE];

    for (CUpti_CallbackId id = 1; enable && id < IDS_MAX && find_name(domain, id, name); id++) {
        if (is_chatter(name))
            enable(id, false);
    }
}

void calls_silence_chatter(void)
{
    silence(CUPTI_CB_DOMAIN_RUNTIME_API, cupti.cuptiActivityEnableRuntimeApi);
    silence(CUPTI_CB_DOMAIN_DRIVER_API, cupti.cuptiActivityEnableDriverApi);
}

uint32_t calls_name(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    static uint32_t known[2][IDS_MAX];
    uint32_t uncached = 0;
    uint32_t *entry = id < IDS_MAX ? &known[domain == CUPTI_CB_DOMAIN_DRIVER_API][id] : &uncached;
    char name[NAME_SIZE];

    if (!*entry) {
        if (!find_name(domain, id, name))
            snprintf(name, sizeof(name), "CUDA %s call %u",
                     domain == CUPTI_CB_DOMAIN_DRIVER_API ? "driver" : "runtime", id);
        *entry = is_chatter(name) ? CHATTER : perfd_module_gpu_name(name);
    }
    return *entry == CHATTER ? 0 : *entry;
}
