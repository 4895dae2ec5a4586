/*
 * A second profiler, which uses CUPTI as PyTorch's does and frees buffers as NVIDIA's samples do.
 * It links CUPTI, or if CUPTI_PATH is defined looks it up: at each call, or with EARLY as it loads.
 */
#include <dlfcn.h>
#include <pthread.h>

#include "cuda_double.h"

#define BUFFER_BYTES (1 << 20)

#ifndef CUPTI_PATH
#define CUPTI(function) function
#else
#define CUPTI(function) ((__typeof__(function) *)dlsym(dlopen(CUPTI_PATH, RTLD_LAZY), #function))
#endif

#ifdef EARLY
static __typeof__(cuptiActivityRegisterCallbacks) *register_callbacks;
static __typeof__(cuptiActivityEnable) *enable;

__attribute__((constructor)) static void look_up(void)
{
    register_callbacks = CUPTI(cuptiActivityRegisterCallbacks);
    enable = CUPTI(cuptiActivityEnable);
}
#else
#define register_callbacks CUPTI(cuptiActivityRegisterCallbacks)
#define enable CUPTI(cuptiActivityEnable)
#endif

static unsigned errors, kernels, calls, surprises;

static void lend(uint8_t **buffer, size_t *size, size_t *records_max)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *records_max = 0;
}

static bool is_as_by_default(const CUpti_ActivityAPI *call)
{
    return call->threadId == (uint32_t)pthread_self() &&
           llabs((long long)(double_now_ns(CLOCK_REALTIME) - call->end)) < 600000000000;
}

static void take_back(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    CUpti_Activity *record = NULL;

    surprises += context || stream || size != BUFFER_BYTES;
    while (CUPTI(cuptiActivityGetNextRecord)(buffer, used, &record) == CUPTI_SUCCESS) {
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            kernels++;
        else if (record->kind == CUPTI_ACTIVITY_KIND_RUNTIME && is_as_by_default((void *)record))
            calls++;
        else
            surprises++;
    }
    free(buffer);
}

static void on_callback(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *call)
{
    surprises += data || domain || id || call;
}

void tool_subscribe(void)
{
    CUpti_SubscriberHandle handle;

    errors += CUPTI(cuptiSubscribe)(&handle, on_callback, NULL) != CUPTI_SUCCESS;
}

static uint64_t read_clock(void)
{
    return double_now_ns(CLOCK_REALTIME);
}

void tool_clock(void)
{
    errors += CUPTI(cuptiActivityRegisterTimestampCallback)(read_clock) != CUPTI_SUCCESS;
}

void tool_start(void)
{
    errors += register_callbacks(lend, take_back) != CUPTI_SUCCESS;
    errors += enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS;
    errors += enable(CUPTI_ACTIVITY_KIND_RUNTIME) != CUPTI_SUCCESS;
}

void tool_stop(void)
{
    errors += CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != CUPTI_SUCCESS;
}

void tool_report(void)
{
    printf("tool: errors=%u kernels=%u calls=%u surprises=%u\n", errors, kernels, calls, surprises);
}
