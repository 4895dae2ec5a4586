/* Checks --counters before the job starts, and tells the agents what to read. */
#include "cli/launch/counters.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "agent/include/perfd_plugin.h"
#include "cli/launch/libraries.h"
#include "shared/util/memory.h"

/* Returns null if it is not installed. */
static char *find_module(void)
{
    struct libraries libraries;
    struct error ignored;

    libraries_init(&libraries, &ignored);

    char *path = libraries_find(&libraries, "papi", PAPI_MODULE_FILE);
    libraries_finish(&libraries);
    return path;
}

const struct papi_module *counters_load_module(struct error *error)
{
    char *path = find_module();
    void *handle = path ? dlopen(path, RTLD_NOW) : NULL;
    const struct papi_module *module = handle ? dlsym(handle, PAPI_MODULE_SYMBOL) : NULL;

    if (!path)
        error_set(error, ENOENT,
                  "perfd was built without PAPI; build it with the headers of PAPI and libpfm, "
                  "and -Dpapi=enabled");
    else if (!module)
        error_set(error, ENOENT, "PAPI cannot be loaded (%s); put it on LD_LIBRARY_PATH",
                  dlerror());
    free(path);
    return module;
}

static void collect_name(void *context, const struct counter_entry *entry)
{
    array_append((text_list *)context, text_copy(entry->name));
}

/* A native event may be given without its PMU. */
static const char *short_name(const char *name)
{
    const char *colons = strstr(name, "::");

    return colons ? colons + 2 : name;
}

static int refuse_name(const struct papi_module *module, const struct counter_definition *counter,
                       const char *text, struct error *error)
{
    const char *event = counter->event;
    struct text_nearest nearest = {.wrong = event};
    const char *colon = strchr(short_name(event), ':');
    size_t base_length = colon ? (size_t)(colon - event) : strlen(event);
    const char *base = NULL;
    text_list names = {0};

    if (!*event)
        return error_set(error, EINVAL, "--counters: '%s' is neither EVENT nor ALIAS=EVENT", text);
    module->list(collect_name, &names);
    array_for_each(full_name, &names) {
        const char *name = short_name(event) == event ? short_name(*full_name) : *full_name;

        if (strncasecmp(name, event, base_length) == 0 && !name[base_length])
            base = name;
        text_nearest_consider(&nearest, name);
    }
    if (base && (!nearest.best || strncasecmp(nearest.best, event, base_length + 1) != 0 || !colon))
        error_set(error, EINVAL, "cannot use the counter '%s': %s. See `perfd list counters %s`.",
                  event, counter->reason, base);
    else if (nearest.best)
        error_set(error, EINVAL,
                  "unknown counter '%s'; did you mean %s? See `perfd list counters`.", event,
                  nearest.best);
    else
        error_set(error, EINVAL, "unknown counter '%s'. See `perfd list counters`.", event);
    text_list_finish(&names);
    return -EINVAL;
}

int counters_check(struct daemon_options *options, struct error *error)
{
    struct error reason;
    const struct papi_module *module =
        options->counters.count ? counters_load_module(&reason) : NULL;

    array_for_each(counter, &options->counters) {
        char text[COUNTER_NAME_SIZE];

        memcpy(text, counter->event, sizeof(text));
        if (!module) {
            memcpy(counter->name, text, sizeof(text));
            snprintf(counter->reason, sizeof(counter->reason), "%.*s", COUNTER_REASON_SIZE - 1,
                     reason.text);
        } else if (!module->define(text, counter)) {
            return refuse_name(module, counter, text, error);
        }
        for (const struct counter_definition *other = options->counters.items; other < counter;
             other++) {
            if (strcmp(other->name, counter->name) == 0)
                return error_set(error, EINVAL,
                                 "--counters: two are named '%s'; drop one, or rename it with "
                                 "ALIAS=EVENT",
                                 counter->name);
        }
    }
    return 0;
}

static void write_meter(FILE *stream, char kind, const char *path, const char *arguments)
{
    fprintf(stream, "%c%c%s%c%s%c", kind, AGENT_METERS_SEPARATOR, path, AGENT_METERS_SEPARATOR,
            arguments, AGENT_METERS_SEPARATOR);
}

static void write_module(FILE *stream, const struct daemon_options *options)
{
    char *list = text_copy("");

    array_for_each(counter, &options->counters) {
        if (counter->method == COUNTER_LACKING)
            continue;

        /* A name with a colon is no alias, but the event as it was given. */
        char *longer = strchr(counter->name, ':')
                           ? text_format("%s%s,", list, counter->name)
                           : text_format("%s%s=%s,", list, counter->name, counter->event);
        free(list);
        list = longer;
    }

    char *path = *list ? find_module() : NULL;
    if (path)
        write_meter(stream, AGENT_METER_MODULE, path, list);
    free(path);
    free(list);
}

void counters_export(const struct daemon_options *options)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = memory_check(open_memstream(&text, &size));

    write_module(stream, options);
    array_for_each(plugin, &options->plugins) {
        if (plugin->kind == PERFD_PLUGIN_REGIONS)
            write_meter(stream, AGENT_METER_PLUGIN, plugin->path, plugin->arguments);
    }
    fclose(stream);
    if (size >= AGENT_METERS_SIZE)
        log_line("counters are not read by region, since their names and the plugins' arguments "
                 "take over %d bytes; shorten them",
                 AGENT_METERS_SIZE);
    if (size && size < AGENT_METERS_SIZE)
        setenv(AGENT_METERS_VARIABLE, text, 1);
    else
        unsetenv(AGENT_METERS_VARIABLE);
    free(text);
}

int counters_check_required(const struct options *options, struct error *error)
{
    if (!(options->required_sources & REQUIRED_COUNTERS))
        return 0;
    if (!options->daemon.counters.count)
        return error_set(error, EINVAL, "--require counters needs --counters");
    array_for_each(counter, &options->daemon.counters) {
        if (counter->method == COUNTER_LACKING)
            return error_set(error, ENOTSUP, "--require counters is not met by %s: %s",
                             counter->name, counter->reason);
    }
    return 0;
}
