/* Describes and schedules a chip's metrics through CUPTI's host interface. */
#include "daemon/sources/gpu_counters/chip.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "shared/cuda/finder.h"

#define TOO_OLD "PM sampling needs a GPU of the Turing generation or later"

/* CUPTI_ERROR_INVALID_CHIP_NAME, which the headers of CUDA 12 lack. */
#define UNKNOWN_CHIP 46

int chip_check_age(const char *name, struct error *error)
{
    static const char *const families[] = {"GK", "GM", "GP", "GV"};

    for (size_t i = 0; i < LENGTH(families); i++) {
        if (strncasecmp(name, families[i], strlen(families[i])) == 0)
            return error_set(error, ENOTSUP, "%s cannot be sampled; " TOO_OLD, name);
    }
    return 0;
}

int chip_open(struct chip *chip, struct error *error)
{
    /* Later headers have more fields, which earlier libraries do not know. */
    CUpti_Profiler_Host_Initialize_Params host = {
        .structSize =
            CUPTI_PROFILER_STRUCT_SIZE(CUpti_Profiler_Host_Initialize_Params, pHostObject),
        .profilerType = CUPTI_PROFILER_TYPE_PM_SAMPLING,
        .pChipName = chip->name,
        .pCounterAvailabilityImage = chip->availability.items,
    };
    CUptiResult result = api.cuptiProfilerHostInitialize(&host);

    chip->host = result == CUPTI_SUCCESS ? host.pHostObject : NULL;
    if (result == CUPTI_ERROR_NOT_SUPPORTED)
        return error_set(error, ENOTSUP, "%s cannot be sampled; " TOO_OLD, chip->name);
    if (result == UNKNOWN_CHIP && chip_check_age(chip->name, error) < 0)
        return -ENOTSUP;
    if (result == UNKNOWN_CHIP)
        return error_set(error, ENOENT,
                         "this CUPTI does not know the chip %s; set " CUPTI_ROOT_VARIABLE
                         " to a newer CUDA Toolkit",
                         chip->name);
    return api_explain(result, "cuptiProfilerHostInitialize", error);
}

void chip_close(struct chip *chip)
{
    PARAMETERS(CUpti_Profiler_Host_Deinitialize, host, .pHostObject = chip->host);

    if (chip->host)
        api.cuptiProfilerHostDeinitialize(&host);
    chip->host = NULL;
}

/* The CUPTI of CUDA 13.1 tells the base name's unit, whatever the ending makes of it. */
static void word_unit(const char *metric, const char *told, struct metric_facts *facts)
{
    static const char *const short_forms[][2] = {
        {"percent", "%"}, {"byte", "B"}, {"byte/second", "B/s"}, {"nanosecond", "ns"}};
    const char *divisor = "";

    if (strstr(metric, ".pct"))
        told = "percent";
    else if (*told && !strchr(told, '/') && strstr(metric, ".per_"))
        divisor = text_ends_with(metric, ".per_second") ? "/second" : "/cycle";
    snprintf(facts->unit, sizeof(facts->unit), "%s%s", told, divisor);
    for (size_t i = 0; i < LENGTH(short_forms); i++) {
        if (strcmp(facts->unit, short_forms[i][0]) == 0)
            snprintf(facts->unit, sizeof(facts->unit), "%s", short_forms[i][1]);
    }
}

bool chip_describe(const struct chip *chip, const char *metric, struct metric_facts *facts)
{
    CUpti_Profiler_Host_GetMetricProperties_Params found = {
        .structSize =
            CUPTI_PROFILER_STRUCT_SIZE(CUpti_Profiler_Host_GetMetricProperties_Params, metricType),
        .pHostObject = chip->host,
        .pMetricName = metric,
    };

    if (api.cuptiProfilerHostGetMetricProperties(&found) != CUPTI_SUCCESS)
        return false;
    facts->description = found.pDescription ? found.pDescription : "";
    facts->type = found.metricType;
    word_unit(metric, found.pDimUnit ? found.pDimUnit : "", facts);
    return true;
}

static size_t schedule(CUpti_Profiler_Host_Object *host, const char **metrics, size_t count,
                       cupti_image *config)
{
    PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics, added, .pHostObject = host,
               .ppMetricNames = metrics, .numMetrics = count);
    PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize, size, .pHostObject = host);

    if (api.cuptiProfilerHostConfigAddMetrics(&added) != CUPTI_SUCCESS ||
        api.cuptiProfilerHostGetConfigImageSize(&size) != CUPTI_SUCCESS)
        return 0;
    array_resize(config, size.configImageSize);

    PARAMETERS(CUpti_Profiler_Host_GetConfigImage, image, .pHostObject = host,
               .configImageSize = config->count, .pConfigImage = config->items);
    PARAMETERS(CUpti_Profiler_Host_GetNumOfPasses, passes, .configImageSize = config->count,
               .pConfigImage = config->items);
    if (api.cuptiProfilerHostGetConfigImage(&image) != CUPTI_SUCCESS ||
        api.cuptiProfilerHostGetNumOfPasses(&passes) != CUPTI_SUCCESS)
        return 0;
    return passes.numOfPasses;
}

size_t chip_schedule(const struct chip *chip, const char **metrics, size_t count,
                     cupti_image *config)
{
    if (config)
        return schedule(chip->host, metrics, count, config);

    /* A host object never forgets a metric, so a trial gets one of its own. */
    struct chip trial = *chip;
    cupti_image image = {0};
    struct error ignored;
    size_t passes =
        chip_open(&trial, &ignored) == 0 ? schedule(trial.host, metrics, count, &image) : 0;

    chip_close(&trial);
    array_finish(&image);
    return passes;
}

bool metric_is_amount(const char *metric)
{
    return text_ends_with(metric, ".sum") || text_ends_with(metric, ".avg");
}
