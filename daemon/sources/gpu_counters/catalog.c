/* Lists a chip's metrics, and finds the right name for a wrong one. */
#include "daemon/sources/gpu_counters/catalog.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "daemon/sources/gpu_counters/chip.h"

/* The CUPTI of CUDA 12 takes only whole names, so a base name is asked for with one of these. */
static const char *const usual_endings[CUPTI_METRIC_TYPE__COUNT] = {
    [CUPTI_METRIC_TYPE_COUNTER] = ".sum",
    [CUPTI_METRIC_TYPE_RATIO] = ".pct",
    [CUPTI_METRIC_TYPE_THROUGHPUT] = ".avg.pct_of_peak_sustained_elapsed",
};

/* The names that CUPTI gives last only until it is asked again, so all of these copy them. */
static void collect_chips(text_list *chips)
{
    PARAMETERS(CUpti_Profiler_Host_GetSupportedChips, found);

    if (api.cuptiProfilerHostGetSupportedChips(&found) != CUPTI_SUCCESS)
        return;
    for (size_t i = 0; i < found.numChips; i++)
        array_append(chips, text_copy(found.ppChipNames[i]));
}

static void collect_bases(const struct chip *chip, text_list *bases)
{
    for (CUpti_MetricType type = 0; type < CUPTI_METRIC_TYPE__COUNT; type++) {
        PARAMETERS(CUpti_Profiler_Host_GetBaseMetrics, found, .pHostObject = chip->host,
                   .metricType = type);

        if (api.cuptiProfilerHostGetBaseMetrics(&found) != CUPTI_SUCCESS)
            continue;
        for (size_t i = 0; i < found.numMetrics; i++)
            array_append(bases, text_copy(found.ppMetricNames[i]));
    }
}

static void collect_endings(const struct chip *chip, const char *base, CUpti_MetricType type,
                            text_list *endings)
{
    char *whole = text_format("%s%s", base, usual_endings[type]);
    PARAMETERS(CUpti_Profiler_Host_GetSubMetrics, found, .pHostObject = chip->host,
               .metricType = type, .pMetricName = base);
    CUptiResult result = api.cuptiProfilerHostGetSubMetrics(&found);

    if (result != CUPTI_SUCCESS) {
        found.pMetricName = whole;
        result = api.cuptiProfilerHostGetSubMetrics(&found);
    }
    for (size_t i = 0; result == CUPTI_SUCCESS && i < found.numOfSubmetrics; i++)
        array_append(endings, text_copy(found.ppSubMetrics[i]));
    free(whole);
}

/* A base name may have dots too, but only before its double underscore. */
static const char *find_ending(const char *metric)
{
    const char *unit_end = strstr(metric, "__");

    return strchrnul(unit_end ? unit_end : metric, '.');
}

static bool describe_base(const struct chip *chip, const char *base, struct metric_facts *facts)
{
    bool is_found = false;

    for (size_t type = 0; !is_found && type < LENGTH(usual_endings); type++) {
        char *name = text_format("%s%s", base, usual_endings[type]);

        is_found = chip_describe(chip, name, facts) && facts->type < CUPTI_METRIC_TYPE__COUNT;
        free(name);
    }
    return is_found;
}

static void list_metric(const struct chip *chip, const char *base, const char *ending,
                        const struct gpu_metric_listing *listing)
{
    char *name = text_format("%s%s", base, ending);
    size_t passes = chip_schedule(chip, &(const char *){name}, 1, NULL);
    struct metric_facts facts;

    if (passes && chip_describe(chip, name, &facts))
        listing->take(listing->context, &(struct gpu_metric_entry){chip->name, name, facts.unit,
                                                                   facts.description, passes});
    free(name);
}

static int list_chip(const char *name, const struct gpu_metric_listing *listing,
                     struct error *error)
{
    const char *word = listing->word;
    struct chip chip = {.name = name};
    struct metric_facts facts;
    text_list names = {0};
    int result = chip_open(&chip, error);

    if (result < 0)
        return result;
    if (word && (*find_ending(word) ? chip_describe : describe_base)(&chip, word, &facts)) {
        if (*find_ending(word))
            array_append(&names, text_copy(""));
        else
            collect_endings(&chip, word, facts.type, &names);
        array_for_each(ending, &names)
            list_metric(&chip, word, *ending, listing);
    } else {
        collect_bases(&chip, &names);
        array_for_each(base, &names) {
            if (describe_base(&chip, *base, &facts) &&
                (!word || strcasestr(*base, word) || strcasestr(facts.description, word)))
                list_metric(&chip, *base, usual_endings[facts.type], listing);
        }
    }
    text_list_finish(&names);
    chip_close(&chip);
    return 0;
}

static int find_named_chip(const char *name, text_list *found, struct error *error)
{
    int result = chip_check_age(name, error);
    text_list chips = {0};
    char known[512] = "";

    if (result == 0)
        result = api_open_host(0, error);
    if (result < 0)
        return result;
    collect_chips(&chips);
    array_for_each(chip, &chips) {
        size_t used = strlen(known);

        snprintf(known + used, sizeof(known) - used, " %s", *chip);
        if (strcasecmp(*chip, name) == 0)
            array_append(found, text_copy(*chip));
    }
    text_list_finish(&chips);
    return found->count ? 0
                        : error_set(error, EINVAL, "unknown chip '%s'; CUPTI knows%s", name, known);
}

static int find_own_chips(text_list *found, struct error *error)
{
    struct error cause;
    int count = api_open_devices(&cause);

    for (int i = 0; i < count; i++) {
        PARAMETERS(CUpti_Device_GetChipName, chip, .deviceIndex = (size_t)i);
        bool is_new = API_CALL(&cause, cuptiDeviceGetChipName, &chip) == 0;

        array_for_each(other, found)
            is_new = is_new && strcmp(*other, chip.pChipName) != 0;
        if (is_new)
            array_append(found, text_copy(chip.pChipName));
    }
    if (found->count)
        return 0;
    return error_set(error, ENODEV,
                     "%s. Or name a chip, as in `perfd list gpu-counters --chip GH100`.",
                     cause.text);
}

int gpu_catalog_list(const struct gpu_metric_listing *listing, struct error *error)
{
    text_list chips = {0};
    int result = listing->chip ? find_named_chip(listing->chip, &chips, error)
                               : find_own_chips(&chips, error);

    for (size_t i = 0; i < chips.count && result == 0; i++)
        result = list_chip(chips.items[i], listing, error);
    text_list_finish(&chips);
    return result;
}

/* The whole name nearest to a wrong one, on any chip. */
struct suggestion {
    char *base;
    char *ending;
    size_t distance;
};

static void suggest_from(const struct chip *chip, const char *metric, struct suggestion *best)
{
    const char *ending = find_ending(metric);
    char *base = text_format("%.*s", (int)(ending - metric), metric);
    struct text_nearest near_base = {.wrong = base};
    struct text_nearest near_ending = {.wrong = ending};
    struct metric_facts facts;
    text_list bases = {0};
    text_list endings = {0};

    collect_bases(chip, &bases);
    array_for_each(candidate, &bases)
        text_nearest_consider(&near_base, *candidate);
    /* CUPTI takes some that it does not list. */
    if (describe_base(chip, base, &facts))
        near_base = (struct text_nearest){.best = base};
    if (near_base.best && (!best->base || near_base.distance < best->distance) &&
        describe_base(chip, near_base.best, &facts)) {
        collect_endings(chip, near_base.best, facts.type, &endings);
        array_for_each(candidate, &endings)
            text_nearest_consider(&near_ending, *candidate);
        free(best->base);
        free(best->ending);
        *best = (struct suggestion){
            text_copy(near_base.best),
            text_copy(near_ending.best ? near_ending.best : usual_endings[facts.type]),
            near_base.distance};
    }
    text_list_finish(&endings);
    text_list_finish(&bases);
    free(base);
}

static int refuse(const text_list *chips, const char *metric, struct error *error)
{
    struct suggestion best = {0};

    array_for_each(name, chips) {
        struct chip chip = {.name = *name};

        if ((!best.base || best.distance) && chip_open(&chip, error) == 0)
            suggest_from(&chip, metric, &best);
        chip_close(&chip);
    }
    if (best.base)
        error_set(error, EINVAL,
                  "unknown GPU counter '%s'; did you mean %s%s? See `perfd list gpu-counters %s`.",
                  metric, best.base, best.ending, best.base);
    else
        error_set(error, EINVAL, "unknown GPU counter '%s'. See `perfd list gpu-counters`.",
                  metric);
    free(best.base);
    free(best.ending);
    return -EINVAL;
}

int gpu_catalog_check(const struct gpu_counter_options *options, struct error *error)
{
    bool is_known[GPU_COUNTERS_MAX] = {0};
    size_t known_count = 0;
    bool has_asked = false;
    text_list chips = {0};
    int result = 0;

    if (api_open_host(0, error) < 0)
        return 0;
    collect_chips(&chips);
    for (size_t c = chips.count; c-- > 0 && known_count < options->count;) {
        struct chip chip = {.name = chips.items[c]};
        struct metric_facts facts;

        has_asked |= chip_open(&chip, error) == 0;
        for (size_t i = 0; chip.host && i < options->count; i++) {
            const char *metric = options->items[i].metric;

            if (!is_known[i] && chip_describe(&chip, metric, &facts) &&
                chip_schedule(&chip, &metric, 1, NULL)) {
                is_known[i] = true;
                known_count++;
            }
        }
        chip_close(&chip);
    }
    for (size_t i = 0; has_asked && i < options->count && result == 0; i++)
        result = is_known[i] ? 0 : refuse(&chips, options->items[i].metric, error);
    text_list_finish(&chips);
    return result;
}
