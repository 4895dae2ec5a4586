/* What timers read besides the clock, and the codes of events. */
#include "agent/gptl/events.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "agent/gptl/clock.h"
#include "shared/meter/papi.h"
#include "shared/util/text.h"

/* PAPI numbers its native events from 0x40000000 as it meets them. Those met here lie far above. */
#define FIRST_OWN_CODE 0x48000000

/* The program's own PAPI, if it has one, from which its codes may come. */
__attribute__((weak)) int PAPI_is_initialized(void);
__attribute__((weak)) int PAPI_event_code_to_name(int code, char *name);

static const struct papi_module *module;
static text_list native_names;

/* It lies beside an installed libgptl, or else in the build's folder. */
static char *find_module(void)
{
    static const char *const folders[] = {"perfd", "../papi"};
    Dl_info library;

    if (!dladdr(&native_names, &library) || !strchr(library.dli_fname, '/'))
        return NULL;
    for (size_t i = 0; i < LENGTH(folders); i++) {
        int length = (int)(strrchr(library.dli_fname, '/') - library.dli_fname);
        char *path =
            text_format("%.*s/%s/" PAPI_MODULE_FILE, length, library.dli_fname, folders[i]);

        if (access(path, R_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

/* In a namespace of its own, it shares nothing with the program's PAPI or that of --counters. */
static int load_module(struct error *error)
{
    if (module)
        return 0;

    char *path = find_module();
    if (!path)
        return error_set(error, ENOENT,
                         "perfd was built without PAPI; build it with -Dpapi=enabled");

    void *handle = dlmopen(LM_ID_NEWLM, path, RTLD_NOW);
    free(path);
    module = handle ? dlsym(handle, PAPI_MODULE_SYMBOL) : NULL;
    if (!module)
        return error_set(error, ENOENT, "PAPI cannot be loaded (%s); put it on LD_LIBRARY_PATH",
                         dlerror());
    return 0;
}

static int find_name(int code, char *name, struct error *error)
{
    const struct timing_ratio *ratio = timing_ratio_of_code(code);
    const char *found = ratio ? ratio->name : NULL;

    if (code < 0 && load_module(error) < 0)
        return -ENOENT;
    if (code < 0)
        found = module->preset_name(code);
    else if (code >= FIRST_OWN_CODE && (size_t)(code - FIRST_OWN_CODE) < native_names.count)
        found = native_names.items[code - FIRST_OWN_CODE];

    if (found)
        snprintf(name, EVENT_NAME_SIZE, "%s", found);
    else if (!PAPI_is_initialized || !PAPI_event_code_to_name || !PAPI_is_initialized() ||
             PAPI_event_code_to_name(code, name) != 0)
        return error_set(error, EINVAL,
                         "%d is no option or event; take a constant from gptl.h, or a code from "
                         "GPTLevent_name_to_code",
                         code);
    return 0;
}

static int define(const char *name, struct counter_definition *definition, struct error *error)
{
    if (load_module(error) < 0)
        return -ENOENT;
    if (strlen(name) >= EVENT_NAME_SIZE || strchr(name, ',') || !module->define(name, definition))
        return error_set(error, EINVAL, "there is no event '%s'; see `perfd list counters`", name);
    return 0;
}

static int find_code(const char *name, int *code, struct error *error)
{
    const struct timing_ratio *ratio = timing_ratio_of_name(name);
    struct counter_definition definition;
    size_t index = 0;

    if (!ratio && define(name, &definition, error) < 0)
        return -EINVAL;
    *code = ratio ? ratio->code : module->preset_code(name);
    if (*code)
        return 0;
    while (index < native_names.count && strcmp(native_names.items[index], name) != 0)
        index++;
    if (index == native_names.count)
        array_append(&native_names, text_copy(name));
    *code = FIRST_OWN_CODE + (int)index;
    return 0;
}

static int require_countable(const char *name, struct error *error)
{
    struct counter_definition definition = {0};

    if (define(name, &definition, error) < 0)
        return -EINVAL;
    if (definition.method == COUNTER_LACKING)
        return error_set(error, ENOTSUP, "%s cannot be counted: %s; see `perfd list counters`",
                         name, definition.reason);
    return 0;
}

int events_set(int code, bool is_on, struct error *error)
{
    const struct timing_ratio *ratio = timing_ratio_of_code(code);
    char name[EVENT_NAME_SIZE];

    if (find_name(code, name, error) < 0)
        return -EINVAL;
    if (!is_on) {
        timing_options_remove_event(&gptl.options, name);
        return 0;
    }
    if (require_countable(ratio ? ratio->dividend : name, error) < 0 ||
        (ratio && require_countable(ratio->divisor, error) < 0))
        return -ENOTSUP;
    return timing_options_add_event(&gptl.options, name, error);
}

static void ignore(const char *one UNUSED, const char *other UNUSED)
{
}

static void warn_once(const char *text)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;

    if (!atomic_flag_test_and_set(&warned))
        log_line("GPTL: %s", text);
}

void events_start(void)
{
    const struct timing_options *options = &gptl.options;
    char list[COUNTERS_MAX * (COUNTER_NAME_SIZE + 1)];
    size_t length = 0;

    if (!options->counter_count)
        return;
    for (uint32_t i = 0; i < options->counter_count; i++)
        length += (size_t)sprintf(list + length, "%s,", options->counters[i]);
    module->meter.start(list, &(struct meter_host){ignore, ignore, warn_once,
                                                   options->multiplex || PAPI_is_initialized});
}

void events_read(struct event_reader *reader, struct usage *usage)
{
    if (gptl.options.cpu)
        clock_read_cpu(&usage->user_s, &usage->system_s);
    if (gptl.options.counter_count && !reader->was_opened) {
        state_lock();
        *reader = (struct event_reader){true, module->meter.open()};
        state_unlock();
    }
    /* It is not closed: if the program has closed its descriptors, the numbers are now its own. */
    if (reader->meter && module->meter.read(reader->meter, usage->counts) == METER_FAILED) {
        reader->meter = NULL;
        warn_once("A thread's counters end early, since they could no longer be read");
    }
}

void events_close(struct event_reader *reader)
{
    state_lock();
    if (reader->meter)
        module->meter.close(reader->meter);
    *reader = (struct event_reader){0};
    state_unlock();
}

int GPTL_PAPIlibraryinit(void)
{
    struct error error;

    state_lock();
    int result = load_module(&error);
    state_unlock();
    return result < 0 ? state_fail(__func__, "%s", error.text) : 0;
}

int GPTLevent_name_to_code(const char *name, int *code)
{
    struct error error;

    if (!name || !code)
        return state_fail(__func__, "an argument is null; give a name and a place for its code");
    state_lock();
    int result = find_code(name, code, &error);
    state_unlock();
    return result < 0 ? state_fail(__func__, "%s", error.text) : 0;
}

int GPTLevent_code_to_name(int code, char *name)
{
    char found[EVENT_NAME_SIZE] = "";
    struct error error;

    if (!name)
        return state_fail(__func__, "the name has no place; give %d bytes", EVENT_NAME_SIZE);
    state_lock();
    int result = find_name(code, found, &error);
    state_unlock();
    if (result < 0)
        return state_fail(__func__, "%s", error.text);
    memcpy(name, found, strlen(found) + 1);
    return 0;
}
