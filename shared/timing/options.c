/* GPTL's options, and the counters that are turned on through them. */
#include "shared/timing/options.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "shared/util/text.h"

struct option_row {
    const char *name;
    size_t offset;
    int number;
    int initial;
    int lowest;
    int highest;
};

#define NUMBER(name, number, initial, lowest, highest)                                 \
    {                                                                                  \
#name, offsetof(struct timing_options, name), number, initial, lowest, highest \
    }
#define FLAG(name, number, initial) NUMBER(name, number, initial, INT_MIN, INT_MAX)

static const struct option_row rows[] = {
    FLAG(sync_mpi, 0, false),
    FLAG(wall, 1, true),
    FLAG(cpu, 2, false),
    FLAG(abort_on_error, 3, false),
    FLAG(overhead, 4, true),
    NUMBER(depthlimit, 5, INT_MAX, INT_MIN, INT_MAX),
    FLAG(verbose, 6, false),
    FLAG(narrowprint, 7, true),
    FLAG(percent, 9, false),
    FLAG(persec, 10, true),
    FLAG(multiplex, 11, false),
    FLAG(dopr_preamble, 12, true),
    FLAG(dopr_threadsort, 13, true),
    FLAG(dopr_multparent, 14, true),
    FLAG(dopr_collision, 15, true),
    NUMBER(print_method, 16, TIMING_MOST_FREQUENT, TIMING_FIRST_PARENT, TIMING_FULL_TREE),
    FLAG(profile_ovhd, 27, false),
    FLAG(dopr_quotes, 28, false),
    NUMBER(print_mode, 50, 1, 1, 2),
    NUMBER(tablesize, 51, 0, 1, INT_MAX),
    NUMBER(maxthreads, 52, 0, 1, INT_MAX),
};

static const struct timing_ratio ratios[] = {
    {17, "GPTL_IPC", "IPC", "Instr_per_cycle", "PAPI_TOT_INS", "PAPI_TOT_CYC"},
    {18, "GPTL_CI", "CI", "Comp_Intensity", "PAPI_FP_OPS", "PAPI_LST_INS"},
    {19, "GPTL_FPC", "Flop/Cyc", "FP_Ops_per_cycle", "PAPI_FP_OPS", "PAPI_TOT_CYC"},
    {20, "GPTL_FPI", "Flop/Ins", "FP_Ops_per_instr", "PAPI_FP_OPS", "PAPI_TOT_INS"},
    {21, "GPTL_LSTPI", "LST_frac", "LST_fraction", "PAPI_LST_INS", "PAPI_TOT_INS"},
    {22, "GPTL_DCMRT", "DCMISRAT", "L1_Miss_Rate", "PAPI_L1_DCM", "PAPI_L1_DCA"},
    {23, "GPTL_LSTPDCM", "LSTPDCM", "LST_per_L1_miss", "PAPI_LST_INS", "PAPI_L1_DCM"},
    {24, "GPTL_L2MRT", "L2MISRAT", "L2_Miss_Rate", "PAPI_L2_TCM", "PAPI_L2_TCA"},
    {25, "GPTL_LSTPL2M", "LSTPL2M", "LST_per_L2_miss", "PAPI_LST_INS", "PAPI_L2_TCM"},
    {26, "GPTL_L3MRT", "L3MISRAT", "L3_Miss_Rate", "PAPI_L3_TCM", "PAPI_L3_TCR"},
};

static int *place_of(struct timing_options *options, const struct option_row *row)
{
    return (int *)((char *)options + row->offset);
}

void timing_options_init(struct timing_options *options)
{
    *options = (struct timing_options){0};
    for (size_t i = 0; i < LENGTH(rows); i++)
        *place_of(options, &rows[i]) = rows[i].initial;
}

int timing_options_set(struct timing_options *options, int number, int value, struct error *error)
{
    for (const struct option_row *row = rows; row < rows + LENGTH(rows); row++) {
        if (row->number != number)
            continue;
        if (value < row->lowest || value > row->highest)
            return error_set(error, EINVAL, "GPTL%s cannot be %d; give a value from %d to %d",
                             row->name, value, row->lowest, row->highest);
        *place_of(options, row) = value;
        return 0;
    }
    return -ENOENT;
}

const struct timing_ratio *timing_ratio_of_code(int code)
{
    for (size_t i = 0; i < LENGTH(ratios); i++) {
        if (ratios[i].code == code)
            return &ratios[i];
    }
    return NULL;
}

const struct timing_ratio *timing_ratio_of_name(const char *name)
{
    for (size_t i = 0; i < LENGTH(ratios); i++) {
        if (strcmp(ratios[i].name, name) == 0)
            return &ratios[i];
    }
    return NULL;
}

/* Returns COUNTERS_MAX if there is no room. */
static uint32_t add_counter(struct timing_options *options, const char *name)
{
    uint32_t index = 0;

    while (index < options->counter_count && strcmp(options->counters[index], name) != 0)
        index++;
    if (index == options->counter_count && index < COUNTERS_MAX)
        snprintf(options->counters[options->counter_count++], COUNTER_NAME_SIZE, "%s", name);
    return index;
}

int timing_options_add_event(struct timing_options *options, const char *name, struct error *error)
{
    if (timing_options_find_event(options, name))
        return 0;

    uint32_t counter_count = options->counter_count;
    struct timing_event event = {.ratio = timing_ratio_of_name(name)};
    event.counter = add_counter(options, event.ratio ? event.ratio->dividend : name);
    event.divisor = event.ratio ? add_counter(options, event.ratio->divisor) : 0;
    if (MAX(options->event_count, MAX(event.counter, event.divisor)) == COUNTERS_MAX) {
        options->counter_count = counter_count;
        return error_set(error, E2BIG, "%s would pass the limit of %d counters; ask for fewer",
                         name, COUNTERS_MAX);
    }
    options->events[options->event_count++] = event;
    return 0;
}

void timing_options_remove_event(struct timing_options *options, const char *name)
{
    const struct timing_options old = *options;
    struct error unreachable;

    options->event_count = options->counter_count = 0;
    for (uint32_t i = 0; i < old.event_count; i++) {
        const char *kept = timing_event_name(&old, &old.events[i]);

        if (strcmp(kept, name) != 0)
            timing_options_add_event(options, kept, &unreachable);
    }
}

const struct timing_event *timing_options_find_event(const struct timing_options *options,
                                                     const char *name)
{
    for (uint32_t i = 0; i < options->event_count; i++) {
        if (strcmp(timing_event_name(options, &options->events[i]), name) == 0)
            return &options->events[i];
    }
    return NULL;
}

const char *timing_event_name(const struct timing_options *options,
                              const struct timing_event *event)
{
    return event->ratio ? event->ratio->name : options->counters[event->counter];
}

const char *timing_event_heading(const struct timing_options *options,
                                 const struct timing_event *event, bool is_narrow)
{
    if (event->ratio)
        return is_narrow ? event->ratio->narrow_heading : event->ratio->wide_heading;

    const char *name = options->counters[event->counter];
    const char *unit_end = strstr(name, "::");
    if (unit_end)
        return unit_end + strlen("::");
    return is_narrow && text_after(name, "PAPI_") ? text_after(name, "PAPI_") : name;
}

double timing_event_value(const struct timing_event *event, const double *counts)
{
    if (!event->ratio)
        return counts[event->counter];
    return counts[event->divisor] > 0 ? counts[event->counter] / counts[event->divisor] : 0;
}

/* Frees both texts. */
static char *join(char *list, char *item)
{
    char *joined = text_format("%s%s%s", list, *list ? "," : "", item);

    free(list);
    free(item);
    return joined;
}

char *timing_options_describe(const struct timing_options *options)
{
    char *text = text_copy("");

    for (const struct option_row *row = rows; row < rows + LENGTH(rows); row++) {
        int value = *(const int *)((const char *)options + row->offset);

        if (value != row->initial)
            text = join(text, text_format("%s=%d", row->name, value));
    }
    return *text ? text : join(text, text_copy("defaults"));
}

char *timing_options_describe_events(const struct timing_options *options)
{
    char *text = text_copy("");

    for (uint32_t i = 0; i < options->event_count; i++)
        text = join(text, text_copy(timing_event_name(options, &options->events[i])));
    return text;
}

void timing_options_parse(struct timing_options *options, const char *text, const char *events)
{
    text_list settings = {0};
    text_list names = {0};
    struct error ignored;

    text_split(&settings, text ?: "", ',');
    array_for_each(setting, &settings) {
        for (const struct option_row *row = rows; row < rows + LENGTH(rows); row++) {
            const char *rest = text_after(*setting, row->name);

            if (rest && *rest == '=')
                timing_options_set(options, row->number, (int)strtol(rest + 1, NULL, 10), &ignored);
        }
    }
    text_split(&names, events ?: "", ',');
    array_for_each(name, &names)
        timing_options_add_event(options, *name, &ignored);
    text_list_finish(&settings);
    text_list_finish(&names);
}
