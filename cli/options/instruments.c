/* Reads the lists of counters, plugins and probes. Whether they exist is checked at the launch. */
#include "cli/options/instruments.h"

#include <errno.h>
#include <string.h>

#include "cli/options/values.h"

#define PLUGINS_MAX 16
#define PROBES_MAX 256

int option_set_counters(struct options *options, const char *value, struct error *error)
{
    text_list names = {0};
    int result = 0;

    text_split(&names, value, ',');
    if (!names.count)
        result =
            error_set(error, EINVAL, "'%s' names no counter; see `perfd list counters`", value);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        if (options->daemon.counters.count == COUNTERS_MAX)
            result = error_set(error, EINVAL, "'%s' is one too many; give at most %d counters",
                               names.items[i], COUNTERS_MAX);
        else
            snprintf(array_push(&options->daemon.counters)->event, COUNTER_NAME_SIZE, "%s",
                     names.items[i]);
    }
    text_list_finish(&names);
    return result;
}

static int add_gpu_counter(struct gpu_counter_options *counters, const char *text,
                           struct error *error)
{
    int length = (int)strcspn(text, "=");
    const char *metric = text[length] ? text + length + 1 : text;

    if (counters->count == GPU_COUNTERS_MAX)
        return error_set(error, EINVAL, "'%s' is one too many; give at most %d GPU counters", text,
                         GPU_COUNTERS_MAX);
    if (!length || !*metric || length >= GPU_COUNTER_NAME_SIZE ||
        strlen(metric) >= GPU_COUNTER_NAME_SIZE)
        return error_set(error, EINVAL,
                         "'%s' is neither METRIC nor ALIAS=METRIC, of under %d characters each",
                         text, GPU_COUNTER_NAME_SIZE);

    struct gpu_counter *counter = &counters->items[counters->count++];
    snprintf(counter->name, sizeof(counter->name), "%.*s", length, text);
    snprintf(counter->metric, sizeof(counter->metric), "%s", metric);
    for (const struct gpu_counter *other = counters->items; other < counter; other++) {
        if (strcmp(other->name, counter->name) == 0 || strcmp(other->metric, metric) == 0)
            return error_set(error, EINVAL, "'%s' repeats a name or a metric; drop or rename it",
                             text);
    }
    return 0;
}

int option_set_gpu_counters(struct options *options, const char *value, struct error *error)
{
    text_list names = {0};
    int result = 0;

    text_split(&names, value, ',');
    if (!names.count)
        result =
            error_set(error, EINVAL, "'%s' names no counter; see `perfd list gpu-counters`", value);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = add_gpu_counter(&options->daemon.gpu_counters, names.items[i], error);
    text_list_finish(&names);
    return result;
}

int option_set_keep_gpu_counters(struct options *options, const char *value, struct error *error)
{
    return option_parse_switch(value, &options->daemon.gpu_counters.keeps, error);
}

int option_set_plugin(struct options *options, const char *value, struct error *error)
{
    int length = (int)strcspn(value, ":");

    if (length == 0)
        return error_set(error, EINVAL, "'%s' is not FILE[:ARGS], such as ./power.so:0", value);
    if (options->daemon.plugins.count == PLUGINS_MAX)
        return error_set(error, EINVAL, "'%s' is one too many; give at most %d plugins", value,
                         PLUGINS_MAX);
    *array_push(&options->daemon.plugins) = (struct plugin_option){
        .path = text_format("%.*s", length, value),
        .arguments = text_copy(value + length + (value[length] == ':')),
    };
    return 0;
}

/* The colons of C++'s "::", and those in brackets, belong to the glob. */
static const char *find_library_end(const char *text)
{
    const char *colon = text + strcspn(text, ":[");

    return colon[0] == ':' && colon[1] != ':' ? colon : NULL;
}

int option_set_probe(struct options *options, const char *value, struct error *error)
{
    const char *colon = find_library_end(value);

    if (colon == value || (colon && !colon[1]))
        return error_set(error, EINVAL, "'%s' is not [LIBRARY:]GLOB, such as 'libm:cos*'", value);
    if (options->daemon.probes.count == PROBES_MAX)
        return error_set(error, EINVAL, "'%s' is one too many; give at most %d globs", value,
                         PROBES_MAX);

    char *library = colon ? text_format("%.*s", (int)(colon - value), value) : NULL;
    char *path = library && strchr(library, '/') ? realpath(library, NULL) : NULL;
    if (path)
        free(library);
    *array_push(&options->daemon.probes) =
        (struct probe_option){path ?: library, text_copy(colon ? colon + 1 : value)};
    options->daemon.sources |= 1U << SOURCE_PROBE;
    return 0;
}
