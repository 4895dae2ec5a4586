/*
 * Stands in for the driver, and for the calls of CUPTI that need a device. All others are
 * the real CUPTI's. It aborts at a call that the headers forbid.
 *
 * DOUBLE_CHIPS names the devices' chips, and DOUBLE_FAULT a misbehaviour. Calls are logged to the
 * file "calls". A sample lasts 10 ms. In it, a metric in bytes is 1000 * (device + 1), a hit rate
 * is not a number, and any other is 80 if the file "load" exists, or else 5.
 */
#include <assert.h>
#include <stdbool.h> /* CUPTI 13.1 uses bool, and does not include it. */

#include <cuda.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SAMPLE_NS 10000000
#define REAL(name) ((__typeof__(&(name)))dlsym(dlopen("libcupti.so.13", RTLD_LAZY), #name))
#define CHECK(type, p) assert((p)->structSize == type##_Params_STRUCT_SIZE && !(p)->pPriv)

struct CUpti_PmSampling_Object {
    int number; /* On the node, whatever is visible. */
    char chip[16];
    bool enabled, configured, started, has_decoded, is_stuck;
    uint64_t next_ns, stop_ns;
};

struct image {
    int number;
    size_t count;
    struct {
        uint64_t start_ns, end_ns;
    } samples[];
};

static CUpti_PmSampling_Object devices[8];
static int device_count;
static bool has_profiler, is_shut_down;

static bool has_fault(const char *name)
{
    const char *fault = getenv("DOUBLE_FAULT");

    return fault && strcmp(fault, name) == 0;
}

static void note(const char *call, const CUpti_PmSampling_Object *device)
{
    FILE *file = fopen("calls", "a");

    fprintf(file, "%s %d\n", call, device->number);
    fclose(file);
}

static uint64_t device_now_ns(void)
{
    struct timespec now;

    clock_gettime(has_fault("own_clock") ? CLOCK_BOOTTIME : CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    char *chips = getenv("DOUBLE_CHIPS");
    char *copy = strdup(chips ? chips : "");

    assert(!flags);
    chips = copy;
    for (int number = 0; chips; number++) {
        const char *chip = strsep(&chips, ",");

        if (!*chip || (visible && !strchr(visible, '0' + number)))
            continue;
        devices[device_count].number = number;
        snprintf(devices[device_count].chip, sizeof(devices->chip), "%s", chip);
        note("open", &devices[device_count++]);
    }
    free(copy);
    return device_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    memset(uuid, 0xd0 + devices[device].number, sizeof(*uuid));
    return CUDA_SUCCESS;
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *p)
{
    CHECK(CUpti_Profiler_Initialize, p);
    has_profiler = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerDeviceSupported(CUpti_Profiler_DeviceSupported_Params *p)
{
    assert(has_profiler && p->api == CUPTI_PROFILER_PM_SAMPLING);
    p->isSupported = p->architecture = strcmp(devices[p->cuDevice].chip, "GP100") == 0
                                           ? CUPTI_PROFILER_CONFIGURATION_UNSUPPORTED
                                           : CUPTI_PROFILER_CONFIGURATION_SUPPORTED;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *p)
{
    CHECK(CUpti_Device_GetChipName, p);
    assert(has_profiler && p->deviceIndex < (size_t)device_count);
    p->pChipName = devices[p->deviceIndex].chip;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterAvailability(CUpti_PmSampling_GetCounterAvailability_Params *p)
{
    CHECK(CUpti_PmSampling_GetCounterAvailability, p);
    assert(!devices[p->deviceIndex].enabled);
    if (has_fault("forbidden"))
        return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    p->counterAvailabilityImageSize = 1;
    if (p->pCounterAvailabilityImage)
        *p->pCounterAvailabilityImage = 'A';
    return CUPTI_SUCCESS;
}

/* Only a device can make an image of available counters that the real one would take. */
CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params *p)
{
    assert(!p->pCounterAvailabilityImage || *p->pCounterAvailabilityImage == 'A');
    p->pCounterAvailabilityImage = NULL;
    return REAL(cuptiProfilerHostInitialize)(p);
}

static const char *find_ending(const char *name)
{
    return strchrnul(strstr(name, "__") ?: name, '.');
}

/* The CUPTI of CUDA 12 takes no base name. */
CUptiResult cuptiProfilerHostGetSubMetrics(CUpti_Profiler_Host_GetSubMetrics_Params *p)
{
    const char *name = p->pMetricName;

    if (!has_fault("whole_names"))
        return REAL(cuptiProfilerHostGetSubMetrics)(p);
    if (!*find_ending(name))
        return CUPTI_ERROR_INVALID_METRIC_NAME;
    p->pMetricName = strndupa(name, (size_t)(find_ending(name) - name));

    CUptiResult result = REAL(cuptiProfilerHostGetSubMetrics)(p);
    p->pMetricName = name;
    return result;
}

/* That of 13.1 tells the base name's unit, whatever the ending. */
CUptiResult cuptiProfilerHostGetMetricProperties(CUpti_Profiler_Host_GetMetricProperties_Params *p)
{
    const char *name = p->pMetricName;

    if (has_fault("whole_names") && !*find_ending(name))
        return CUPTI_ERROR_INVALID_METRIC_NAME;

    CUptiResult result = REAL(cuptiProfilerHostGetMetricProperties)(p);
    if (result != CUPTI_SUCCESS || !has_fault("base_units"))
        return result;
    p->pMetricName = strndupa(name, (size_t)(find_ending(name) - name));
    result = REAL(cuptiProfilerHostGetMetricProperties)(p);
    p->pMetricName = name;
    return result;
}

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params *p)
{
    CUpti_PmSampling_Object *device = &devices[p->deviceIndex];

    CHECK(CUpti_PmSampling_Enable, p);
    assert(!device->enabled);
    if (has_fault("busy") && device->number == 0)
        return CUPTI_ERROR_HARDWARE_BUSY;
    device->enabled = true;
    p->pPmSamplingObject = device;
    note("enable", device);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params *p)
{
    static const uint8_t *last_config;
    CUpti_PmSampling_Object *device = p->pPmSamplingObject;
    bool is_turing = strncmp(device->chip, "TU", 2) == 0;
    CUpti_Profiler_Host_GetNumOfPasses_Params passes = {
        CUpti_Profiler_Host_GetNumOfPasses_Params_STRUCT_SIZE, .configImageSize = p->configSize,
        .pConfigImage = (uint8_t *)p->pConfig};

    if (has_fault("short_config") &&
        p->structSize != offsetof(CUpti_PmSampling_SetConfig_Params, hwBufferAppendMode))
        return CUPTI_ERROR_INVALID_PARAMETER;
    assert(device->enabled);
    assert(REAL(cuptiProfilerHostGetNumOfPasses)(&passes) == CUPTI_SUCCESS &&
           passes.numOfPasses == 1);
    assert(!(is_turing || strcmp(device->chip, "GA100") == 0) ||
           p->triggerMode == CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL);
    assert(!is_turing ||
           p->hwBufferAppendMode == CUPTI_PM_SAMPLING_HARDWARE_BUFFER_APPEND_MODE_KEEP_OLDEST);
    if (p->pConfig != last_config)
        note("new_config", device);
    last_config = p->pConfig;
    device->configured = true;
    return CUPTI_SUCCESS;
}

/* An image holds few samples, so that it takes several to empty the buffer. */
#define IMAGE_SAMPLES 8

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params *p)
{
    CHECK(CUpti_PmSampling_GetCounterDataSize, p);
    assert(p->pPmSamplingObject->configured && p->numMetrics && p->maxSamples >= IMAGE_SAMPLES);
    p->counterDataSize = sizeof(struct image) + sizeof(uint64_t) * 2 * IMAGE_SAMPLES;
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiPmSamplingCounterDataImageInitialize(CUpti_PmSampling_CounterDataImage_Initialize_Params *p)
{
    CHECK(CUpti_PmSampling_CounterDataImage_Initialize, p);
    *(struct image *)p->pCounterData = (struct image){.number = p->pPmSamplingObject->number};
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params *p)
{
    CUpti_PmSampling_Object *device = p->pPmSamplingObject;

    CHECK(CUpti_PmSampling_Start, p);
    assert(device->configured && !device->started);
    device->started = true;
    device->is_stuck = false;
    device->next_ns = device_now_ns();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params *p)
{
    CUpti_PmSampling_Object *device = p->pPmSamplingObject;
    struct image *image = (struct image *)p->pCounterDataImage;
    uint64_t end_ns = device->started ? device_now_ns() : device->stop_ns;

    CHECK(CUpti_PmSampling_DecodeData, p);
    assert(device->enabled && !is_shut_down && image->count == 0);
    device->is_stuck |= unlink("overflow") == 0;
    if (device->is_stuck)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    if (access("fail", F_OK) == 0 && device->number == 0)
        return CUPTI_ERROR_UNKNOWN;
    for (; image->count < IMAGE_SAMPLES && device->next_ns + SAMPLE_NS <= end_ns; image->count++) {
        /* Real devices are reported to give the first sample no start. */
        image->samples[image->count].start_ns = device->has_decoded ? device->next_ns : 0;
        image->samples[image->count].end_ns = device->next_ns += SAMPLE_NS;
        device->has_decoded = true;
    }
    p->decodeStopReason = device->next_ns + SAMPLE_NS <= end_ns
                              ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL
                              : CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params *p)
{
    CHECK(CUpti_PmSampling_GetCounterDataInfo, p);
    p->numTotalSamples = p->numPopulatedSamples = IMAGE_SAMPLES;
    p->numCompletedSamples = ((const struct image *)p->pCounterDataImage)->count;
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiPmSamplingCounterDataGetSampleInfo(CUpti_PmSampling_CounterData_GetSampleInfo_Params *p)
{
    const struct image *image = (const struct image *)p->pCounterDataImage;

    CHECK(CUpti_PmSampling_CounterData_GetSampleInfo, p);
    assert(p->sampleIndex < image->count);
    p->startTimestamp = image->samples[p->sampleIndex].start_ns;
    p->endTimestamp = image->samples[p->sampleIndex].end_ns;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params *p)
{
    const struct image *image = (const struct image *)p->pCounterDataImage;

    CHECK(CUpti_Profiler_Host_EvaluateToGpuValues, p);
    assert(p->pHostObject && p->rangeIndex < image->count);
    for (size_t i = 0; i < p->numMetrics; i++) {
        if (strstr(p->ppMetricNames[i], "bytes"))
            p->pMetricValues[i] = 1000 * (image->number + 1);
        else if (strstr(p->ppMetricNames[i], "hit_rate"))
            p->pMetricValues[i] = NAN;
        else
            p->pMetricValues[i] = access("load", F_OK) == 0 ? 80 : 5;
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params *p)
{
    CHECK(CUpti_PmSampling_Stop, p);
    assert(p->pPmSamplingObject->started && !is_shut_down);
    p->pPmSamplingObject->started = false;
    p->pPmSamplingObject->stop_ns = device_now_ns();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params *p)
{
    CHECK(CUpti_PmSampling_Disable, p);
    assert(p->pPmSamplingObject->enabled && !p->pPmSamplingObject->started);
    p->pPmSamplingObject->enabled = false;
    is_shut_down = true;
    note("disable", p->pPmSamplingObject);
    return CUPTI_SUCCESS;
}
