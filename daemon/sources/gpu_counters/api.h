/* The functions of CUPTI and the driver that counters need, opened at run time. */
#pragma once

#include <stdbool.h> /* CUPTI 13.1 uses bool, and does not include it. */

#include <cuda.h>
#include <cupti_activity.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

#include "shared/util/error.h"

/* clang-format off */
#define CUPTI_FUNCTIONS(each)                         \
    each(cuptiGetResultString)                        \
    each(cuptiGetTimestamp)                           \
    each(cuptiProfilerInitialize)                     \
    each(cuptiProfilerDeviceSupported)                \
    each(cuptiDeviceGetChipName)                      \
    each(cuptiProfilerHostGetSupportedChips)          \
    each(cuptiProfilerHostInitialize)                 \
    each(cuptiProfilerHostDeinitialize)               \
    each(cuptiProfilerHostGetBaseMetrics)             \
    each(cuptiProfilerHostGetSubMetrics)              \
    each(cuptiProfilerHostGetMetricProperties)        \
    each(cuptiProfilerHostConfigAddMetrics)           \
    each(cuptiProfilerHostGetConfigImageSize)         \
    each(cuptiProfilerHostGetConfigImage)             \
    each(cuptiProfilerHostGetNumOfPasses)             \
    each(cuptiProfilerHostEvaluateToGpuValues)        \
    each(cuptiPmSamplingGetCounterAvailability)       \
    each(cuptiPmSamplingEnable)                       \
    each(cuptiPmSamplingSetConfig)                    \
    each(cuptiPmSamplingGetCounterDataSize)           \
    each(cuptiPmSamplingCounterDataImageInitialize)   \
    each(cuptiPmSamplingStart)                        \
    each(cuptiPmSamplingDecodeData)                   \
    each(cuptiPmSamplingGetCounterDataInfo)           \
    each(cuptiPmSamplingCounterDataGetSampleInfo)     \
    each(cuptiPmSamplingStop)                         \
    each(cuptiPmSamplingDisable)

/* None of them makes a context. */
#define DRIVER_FUNCTIONS(each) \
    each(cuInit) each(cuDeviceGetCount) each(cuDeviceGet) each(cuDeviceGetUuid_v2)
/* clang-format on */

#define API_MEMBER(name) __typeof__(name) *(name);

struct api {
    CUPTI_FUNCTIONS(API_MEMBER)
    DRIVER_FUNCTIONS(API_MEMBER)
};

extern struct api api;

/* CUPTI refuses a size that includes the padding at a struct's end. */
#define PARAMETERS(type, name, ...) \
    type##_Params name = {.structSize = type##_Params_STRUCT_SIZE, __VA_ARGS__}

/* Calls a function of CUPTI. Returns 0, or fills the error with cause and remedy. */
#define API_CALL(error, function, parameters) \
    api_explain(api.function(parameters), #function, error)

int api_explain(CUptiResult result, const char *function, struct error *error);

/* Enough for the host interface. A `driver_version` of 0 rules out no CUPTI. */
int api_open_host(int driver_version, struct error *error);
/* Starts the driver and CUPTI's profiler too. Returns the number of devices, at least 1. */
int api_open_devices(struct error *error);
