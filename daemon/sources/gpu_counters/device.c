/* Samples one device, in the order of calls of CUPTI's pm_sampling sample. */
#include "daemon/sources/gpu_counters/device.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "daemon/sources/plugins/runner.h"
#include "shared/segment/clock.h"

/* In nanoseconds, or in cycles of a system clock of about 1 GHz. */
#define INTERVAL (10 * NS_PER_MS)
#define BUFFER_SIZE (32 * MIB)
#define IMAGE_SAMPLES 256
#define DECODE_ROUNDS_MAX 64
/* The first sample has no true start, and an entry that was half written has any times at all. */
#define SAMPLE_LENGTH_MAX_NS NS_PER_S
/* The newest sample ends about now. Outside these bounds, its times are on another clock. */
#define AHEAD_MAX_NS ((int64_t)(50 * NS_PER_MS))
#define BEHIND_MAX_NS ((int64_t)(2 * NS_PER_S))

struct span {
    uint64_t start_ns;
    uint64_t end_ns;
};

static const char *explain_support(const CUpti_Profiler_DeviceSupported_Params *support)
{
    const struct {
        CUpti_Profiler_Support_Level level;
        const char *reason;
    } causes[] = {
        {support->architecture, "CUPTI cannot sample this architecture; it takes a GPU of the "
                                "Turing generation or later, and a CUPTI as new as the GPU"},
        {support->vGpu, "this virtual GPU gives no counters; have profiling enabled on the host"},
        {support->confidentialCompute, "confidential computing hides the counters; turn it off"},
        {support->sli, "there are no counters under SLI; turn it off"},
        {support->cmp, "a mining processor has no counters; use another GPU"},
        {support->wsl, "CUPTI samples no counters under this WSL; use Linux itself"},
    };

    for (size_t i = 0; i < LENGTH(causes); i++) {
        if (causes[i].level == CUPTI_PROFILER_CONFIGURATION_UNSUPPORTED ||
            causes[i].level == CUPTI_PROFILER_CONFIGURATION_DISABLED)
            return causes[i].reason;
    }
    return "CUPTI cannot sample it, and does not say why; try a whole GPU and a newer CUPTI";
}

int device_identify(const struct device *device, struct chip *chip, struct error *error)
{
    PARAMETERS(CUpti_Device_GetChipName, name, .deviceIndex = device->index);
    PARAMETERS(CUpti_PmSampling_GetCounterAvailability, image, .deviceIndex = device->index);
    CUpti_Profiler_DeviceSupported_Params support = {
        .structSize = CUPTI_PROFILER_STRUCT_SIZE(CUpti_Profiler_DeviceSupported_Params, api),
        .api = CUPTI_PROFILER_PM_SAMPLING,
    };

    api.cuDeviceGet(&support.cuDevice, (int)device->index);
    if (API_CALL(error, cuptiProfilerDeviceSupported, &support) < 0)
        return -EIO;
    if (support.isSupported != CUPTI_PROFILER_CONFIGURATION_SUPPORTED)
        return error_set(error, ENOTSUP, "%s", explain_support(&support));
    if (API_CALL(error, cuptiDeviceGetChipName, &name) < 0 ||
        API_CALL(error, cuptiPmSamplingGetCounterAvailability, &image) < 0)
        return -EIO;
    chip->name = text_copy(name.pChipName);
    image.pCounterAvailabilityImage =
        array_resize(&chip->availability, image.counterAvailabilityImageSize);
    return API_CALL(error, cuptiPmSamplingGetCounterAvailability, &image);
}

static int configure(const struct device *device, struct error *error)
{
    const struct plan *plan = device->plan;
    bool is_turing = text_after(plan->chip.name, "TU");
    bool lacks_timer = is_turing || strcmp(plan->chip.name, "GA100") == 0;
    CUpti_PmSampling_SetConfig_Params config = {
        .structSize =
            CUPTI_PROFILER_STRUCT_SIZE(CUpti_PmSampling_SetConfig_Params, hwBufferAppendMode),
        .pPmSamplingObject = device->object,
        .configSize = plan->config.count,
        .pConfig = plan->config.items,
        .hardwareBufferSize = BUFFER_SIZE,
        .samplingInterval = INTERVAL,
        .triggerMode = lacks_timer ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL
                                   : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL,
        .hwBufferAppendMode = is_turing ? CUPTI_PM_SAMPLING_HARDWARE_BUFFER_APPEND_MODE_KEEP_OLDEST
                                        : CUPTI_PM_SAMPLING_HARDWARE_BUFFER_APPEND_MODE_KEEP_LATEST,
    };
    CUptiResult result = api.cuptiPmSamplingSetConfig(&config);

    /* Up to CUDA 12.8 the struct ends before the mode of appending. */
    if (result == CUPTI_ERROR_INVALID_PARAMETER) {
        config.structSize =
            CUPTI_PROFILER_STRUCT_SIZE(CUpti_PmSampling_SetConfig_Params, triggerMode);
        result = api.cuptiPmSamplingSetConfig(&config);
    }
    return api_explain(result, "cuptiPmSamplingSetConfig", error);
}

static int clear_image(const struct device *device, struct error *error)
{
    PARAMETERS(CUpti_PmSampling_CounterDataImage_Initialize, image,
               .pPmSamplingObject = device->object, .counterDataSize = device->data.count,
               .pCounterData = device->data.items);

    return API_CALL(error, cuptiPmSamplingCounterDataImageInitialize, &image);
}

static int resume(struct device *device, struct error *error)
{
    PARAMETERS(CUpti_PmSampling_Start, start, .pPmSamplingObject = device->object);

    device->started_ns = device->decoded_ns = clock_now_ns();
    device->is_sampling = API_CALL(error, cuptiPmSamplingStart, &start) == 0;
    return device->is_sampling ? 0 : -EIO;
}

int device_start(struct device *device, struct error *error)
{
    PARAMETERS(CUpti_PmSampling_Enable, enable, .deviceIndex = device->index);
    CUptiResult result = api.cuptiPmSamplingEnable(&enable);

    /* The first means that it is enabled already, and that was not done here. */
    if (api_explain(result == CUPTI_ERROR_INVALID_OPERATION ? CUPTI_ERROR_HARDWARE_BUSY : result,
                    "cuptiPmSamplingEnable", error) < 0)
        return -EIO;
    device->object = enable.pPmSamplingObject;

    PARAMETERS(CUpti_PmSampling_GetCounterDataSize, size, .pPmSamplingObject = device->object,
               .pMetricNames = device->plan->metrics, .numMetrics = device->plan->count,
               .maxSamples = IMAGE_SAMPLES);
    if (configure(device, error) < 0 ||
        API_CALL(error, cuptiPmSamplingGetCounterDataSize, &size) < 0)
        return -EIO;
    array_resize(&device->data, size.counterDataSize);
    return clear_image(device, error) < 0 ? -EIO : resume(device, error);
}

/* Returns false if the sample has no times that can be true. */
static bool read_span(const struct device *device, size_t index, struct span *span)
{
    PARAMETERS(CUpti_PmSampling_CounterData_GetSampleInfo, info,
               .pPmSamplingObject = device->object, .pCounterDataImage = device->data.items,
               .counterDataImageSize = device->data.count, .sampleIndex = index);

    if (api.cuptiPmSamplingCounterDataGetSampleInfo(&info) != CUPTI_SUCCESS)
        return false;
    *span = (struct span){info.startTimestamp, info.endTimestamp};
    return span->start_ns && span->start_ns < span->end_ns &&
           span->end_ns - span->start_ns <= SAMPLE_LENGTH_MAX_NS;
}

/* Returns what takes the device's times to CLOCK_MONOTONIC, modulo 2^64. */
static uint64_t find_offset(struct device *device, size_t count, bool has_newest)
{
    uint64_t cupti_ns = clock_read_ns(CLOCK_REALTIME);
    struct span newest;

    api.cuptiGetTimestamp(&cupti_ns);

    uint64_t now_ns = clock_now_ns();
    uint64_t offset_ns = now_ns - cupti_ns + (uint64_t)device->skew_ns;
    if (!has_newest || !count || !read_span(device, count - 1, &newest))
        return offset_ns;

    uint64_t end_ns = newest.end_ns + offset_ns;
    if ((int64_t)(end_ns - now_ns) <= AHEAD_MAX_NS &&
        (int64_t)(device->decoded_ns - end_ns) <= BEHIND_MAX_NS)
        return offset_ns;
    device->skew_ns = (int64_t)((uint64_t)device->skew_ns + now_ns - end_ns);
    return now_ns - newest.end_ns;
}

static int report_sample(struct device *device, size_t index, uint64_t offset_ns,
                         struct error *error)
{
    struct plan *plan = device->plan;
    double values[GPU_COUNTERS_MAX];
    uint64_t now_ns = clock_now_ns();
    struct span span;

    if (!read_span(device, index, &span))
        return 0;
    span = (struct span){span.start_ns + offset_ns, span.end_ns + offset_ns};
    if (span.end_ns <= device->started_ns || span.end_ns > now_ns + AHEAD_MAX_NS)
        return 0;
    span.end_ns = MIN(span.end_ns, now_ns);
    span.start_ns = MIN(MAX(span.start_ns, device->started_ns), span.end_ns);

    PARAMETERS(CUpti_Profiler_Host_EvaluateToGpuValues, evaluation, .pHostObject = plan->chip.host,
               .pCounterDataImage = device->data.items, .counterDataImageSize = device->data.count,
               .rangeIndex = index, .ppMetricNames = plan->metrics, .numMetrics = plan->count,
               .pMetricValues = values);
    if (API_CALL(error, cuptiProfilerHostEvaluateToGpuValues, &evaluation) < 0)
        return -EIO;
    device->sample_count++;
    /* A ratio of nothing to nothing is not a number, nor is a unit that MIG instances share. */
    for (size_t i = 0; i < plan->count; i++) {
        if (isfinite(values[i])) {
            runner_report_span(device->counters[i], span.start_ns, span.end_ns, values[i]);
            device->valued |= 1U << i;
        }
    }
    return 0;
}

/* Returns 1 if more samples wait. */
static int decode_image(struct device *device, struct error *error)
{
    PARAMETERS(CUpti_PmSampling_DecodeData, decoded, .pPmSamplingObject = device->object,
               .pCounterDataImage = device->data.items, .counterDataImageSize = device->data.count);
    PARAMETERS(CUpti_PmSampling_GetCounterDataInfo, info, .pCounterDataImage = device->data.items,
               .counterDataImageSize = device->data.count);
    CUptiResult result = api.cuptiPmSamplingDecodeData(&decoded);

    device->has_overflowed |= decoded.overflow || result == CUPTI_ERROR_OUT_OF_MEMORY;
    /* A buffer that keeps its oldest samples takes no more until it is started again. */
    if (result == CUPTI_ERROR_OUT_OF_MEMORY) {
        if (!device->is_sampling)
            return 0;
        device_stop(device);
        return clear_image(device, error) < 0 ? -EIO : resume(device, error);
    }
    if (api_explain(result, "cuptiPmSamplingDecodeData", error) < 0 ||
        API_CALL(error, cuptiPmSamplingGetCounterDataInfo, &info) < 0)
        return -EIO;

    bool is_full =
        decoded.decodeStopReason == CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL;
    uint64_t offset_ns = find_offset(device, info.numCompletedSamples, !is_full);
    for (size_t i = 0; i < info.numCompletedSamples; i++) {
        if (report_sample(device, i, offset_ns, error) < 0)
            return -EIO;
    }
    return clear_image(device, error) < 0 ? -EIO : is_full;
}

int device_decode(struct device *device, struct error *error)
{
    uint64_t start_ns = clock_now_ns();
    int result = 1;

    for (int round = 0; round < DECODE_ROUNDS_MAX && result > 0; round++)
        result = decode_image(device, error);
    if (result == 0)
        device->decoded_ns = start_ns;
    return MIN(result, 0);
}

void device_stop(struct device *device)
{
    PARAMETERS(CUpti_PmSampling_Stop, stop, .pPmSamplingObject = device->object);

    if (device->is_sampling)
        api.cuptiPmSamplingStop(&stop);
    device->is_sampling = false;
}

void device_release(struct device *device)
{
    PARAMETERS(CUpti_PmSampling_Disable, disable, .pPmSamplingObject = device->object);

    if (device->object)
        api.cuptiPmSamplingDisable(&disable);
    device->object = NULL;
}
