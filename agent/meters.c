/* Loading the process's meters, and reading them all as one. */
#include "agent/meters.h"

#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "agent/include/perfd_plugin.h"
#include "agent/names.h"
#include "agent/process.h"
#include "agent/system.h"
#include "shared/meter/papi.h"

/* A thread that holds the loader's lock would wait for ever for one that is loading a meter. */
#define WAIT_MAX_NS (5 * NS_PER_S)
#define WAIT_STEP_NS (100 * NS_PER_US)
#define STACK_BYTES (2 * MIB)
#define NOTE_SIZE 1024

OLD_SYMBOL(dlopen);
OLD_SYMBOL(dlmopen);
OLD_SYMBOL(dlsym);
OLD_SYMBOL(dlerror);

struct meter {
    const struct meter_type *type; /* One of these two is null. */
    const struct perfd_plugin *plugin;
    uint32_t first; /* Of its counters. */
    uint32_t count;
};

struct meter_counters meter_counters;

static char configuration[AGENT_METERS_SIZE];
static struct meter meters[METERS_MAX];
static uint32_t meter_count;
static struct meter *starting;
static bool load_was_begun;
static atomic_flag working = ATOMIC_FLAG_INIT;

void meters_configure(const char *text)
{
    if (text && strlen(text) < sizeof(configuration))
        memcpy(configuration, text, strlen(text) + 1);
}

bool meters_are_wanted(void)
{
    return configuration[0];
}

static void note(const char *text)
{
    names_intern(&(struct name_key){.kind = NAME_NOTE, .text = "counters", .second_text = text});
}

static void add_fact(const char *key, const char *value)
{
    names_intern(&(struct name_key){.kind = NAME_FACT, .text = key, .second_text = value});
}

static void note_failure(const char *path, const char *reason)
{
    char text[NOTE_SIZE];

    snprintf(text, sizeof(text), "%s gives no counters by region: %s", path, reason);
    note(text);
}

static int add_plugin_counter(const char *name, const char *unit, enum perfd_plugin_meaning meaning)
{
    if (!starting || !name || !*name)
        return -1;
    if (meaning != PERFD_PLUGIN_RUNNING || meter_counters.count == READ_COUNTERS_MAX) {
        note_failure(name, meaning != PERFD_PLUGIN_RUNNING
                               ? "a plugin of this kind must add it as PERFD_PLUGIN_RUNNING"
                               : "a thread reads at most 31; ask for fewer");
        return -1;
    }
    meter_counters.names[meter_counters.count++] = names_intern(
        &(struct name_key){.kind = NAME_COUNTER, .text = name, .second_text = unit ? unit : ""});
    return (int)starting->count++;
}

static void add_counter(const char *name, const char *unit)
{
    add_plugin_counter(name, unit, PERFD_PLUGIN_RUNNING);
}

/* With a PAPI, a libpfm and a C library of its own, it shares no state with those of the job. */
static const char *start_module(const char *path, const char *arguments)
{
    void *handle = dlmopen(LM_ID_NEWLM, path, RTLD_NOW);
    const struct papi_module *module = handle ? dlsym(handle, PAPI_MODULE_SYMBOL) : NULL;

    if (!module)
        return dlerror();
    starting->type = &module->meter;
    module->meter.start(arguments, &(struct meter_host){
                                       add_counter,
                                       add_fact,
                                       note,
                                       dlsym(RTLD_DEFAULT, "PAPI_library_init") != NULL,
                                   });
    return NULL;
}

static const char *start_plugin(const char *path, const char *arguments)
{
    static const struct perfd_plugin_host host = {add_plugin_counter, clock_now_ns, NULL};
    void *handle = dlopen(path, RTLD_NOW);
    const struct perfd_plugin *plugin = handle ? dlsym(handle, "perfd_plugin") : NULL;

    if (!plugin)
        return dlerror();
    if (plugin->version != PERFD_PLUGIN_VERSION || plugin->kind != PERFD_PLUGIN_REGIONS ||
        !plugin->start || !plugin->read)
        return "it needs this version of perfd_plugin.h, and both start and read";
    starting->plugin = plugin;
    return plugin->start(&host, arguments);
}

static const char *take_field(char **rest)
{
    char *field = *rest;
    char *end = strchrnul(field, AGENT_METERS_SEPARATOR);

    *rest = end + (*end != '\0');
    *end = '\0';
    return field;
}

static void load(void)
{
    for (char *rest = configuration; *rest && meter_count < METERS_MAX;) {
        bool is_module = *take_field(&rest) == AGENT_METER_MODULE;
        const char *path = take_field(&rest);
        const char *arguments = take_field(&rest);
        const char *problem = "the program has no dlopen; link it with -ldl";

        starting = &meters[meter_count];
        *starting = (struct meter){.first = meter_counters.count};
        if (dlopen && dlmopen && dlsym && dlerror)
            problem = is_module ? start_module(path, arguments) : start_plugin(path, arguments);
        if (problem) {
            note_failure(path, problem);
            meter_counters.count = starting->first;
        }
        meter_count += !problem && starting->count;
        starting = NULL;
    }
    /* The job must not find the failures of these lookups. */
    if (dlerror)
        dlerror();
}

/* Runs one piece of work at a time, on another stack: the thread's may be too small for PAPI. */
static bool run_alone(void (*work)(void *), struct meter_states *thread)
{
    static char *stack;
    int saved_errno = errno;
    int cancel_state;

    for (uint64_t waited_ns = 0; atomic_flag_test_and_set(&working); waited_ns += WAIT_STEP_NS) {
        if (waited_ns > WAIT_MAX_NS) {
            note("Some threads have no counters by region, since loading the counters took too "
                 "long");
            errno = saved_errno;
            return false;
        }
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = WAIT_STEP_NS}, NULL);
    }

    uint64_t signals = system_block_signals();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (!stack)
        stack = system_map(STACK_BYTES, -1, 0);

    bool has_stack = stack != NULL;
    if (has_stack)
        system_call_on_stack(work, thread, stack + STACK_BYTES);
    atomic_flag_clear(&working);
    system_restore_signals(signals);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return has_stack;
}

static void open_all(void *context)
{
    struct meter_states *thread = context;

    if (!load_was_begun) {
        load_was_begun = true;
        load();
    }
    for (uint32_t i = 0; i < meter_count; i++)
        thread->states[i] = meters[i].type ? meters[i].type->open() : &meters[i];
}

static void close_all(void *context)
{
    struct meter_states *thread = context;

    for (uint32_t i = 0; i < meter_count; i++) {
        if (meters[i].type && thread->states[i])
            meters[i].type->close(thread->states[i]);
    }
}

bool meters_open(struct meter_states *thread)
{
    bool has_any = false;

    if (!run_alone(open_all, thread))
        return false;
    for (uint32_t i = 0; i < meter_count; i++)
        has_any |= thread->states[i] != NULL;
    return has_any;
}

void meters_close(struct meter_states *thread)
{
    run_alone(close_all, thread);
}

uint32_t meters_read(struct meter_states *thread, double *values)
{
    int saved_errno = errno;
    uint32_t estimates = 0;

    for (uint32_t i = 0; i < meter_counters.count; i++)
        values[i] = NAN;
    for (uint32_t i = 0; i < meter_count; i++) {
        const struct meter *meter = &meters[i];
        uint32_t result = 0;

        if (meter->plugin)
            meter->plugin->read(values + meter->first);
        else if (thread->states[i])
            result = meter->type->read(thread->states[i], values + meter->first);
        /* It is not closed: if the job has closed its descriptors, the numbers are the job's. */
        if (UNLIKELY(result == METER_FAILED)) {
            thread->states[i] = NULL;
            note("A thread's counters by region end early, since they could no longer be read, as "
                 "when a program closes all its descriptors");
        } else {
            estimates |= result << meter->first;
        }
    }
    errno = saved_errno;
    return estimates;
}

/* If another thread was loading, the meters that it had started stay, and the rest are lost. */
void meters_forget_parent(void)
{
    if (starting)
        meter_counters.count = starting->first;
    starting = NULL;
    atomic_flag_clear(&working);
}
