/* The meter behind --counters. The core runs one start, open or close at a time. */
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/papi/catalog.h"
#include "shared/util/macros.h"

struct thread_counters {
    int event_set;
    uint32_t papi_count;
    uint32_t papi_places[COUNTERS_MAX]; /* In the list. */
    uint32_t kernel_count;
    uint32_t kernel_places[COUNTERS_MAX];
    double totals[COUNTERS_MAX];
    struct counter_reader readers[COUNTERS_MAX];
};

static struct {
    uint32_t count;
    struct counter_definition items[COUNTERS_MAX];
} counters;
static struct meter_host host;
static pid_t papi_pid; /* A forked child must leave PAPI alone: its events are the parent's. */

static void add_counter(const char *text)
{
    struct counter_definition *definition = &counters.items[counters.count];

    /* Whoever gave the list has told the user about those that cannot be counted. */
    if (!catalog_define(text, definition) || definition->method == COUNTER_LACKING)
        return;
    /* PAPI pins its events to the hardware. The kernel's own take turns with the job's. */
    if (host.job_has_papi && counter_needs_hardware(definition))
        definition->method = COUNTER_BY_KERNEL;
    host.add_counter(definition->name, definition->unit);
    counters.count++;
}

static void start(const char *arguments, const struct meter_host *given_host)
{
    char *rest;

    catalog_adopt_thread();
    host = *given_host;
    papi_pid = getpid();
    counters.count = 0;

    char *list = strdup(arguments);
    for (char *text = list ? strtok_r(list, ",", &rest) : NULL;
         text && counters.count < COUNTERS_MAX; text = strtok_r(NULL, ",", &rest))
        add_counter(text);
    free(list);
}

static void close_event_set(struct thread_counters *thread)
{
    long long values[COUNTERS_MAX];

    if (thread->event_set == PAPI_NULL)
        return;
    PAPI_stop(thread->event_set, values);
    PAPI_cleanup_eventset(thread->event_set);
    PAPI_destroy_eventset(&thread->event_set);
    PAPI_unregister_thread();
    thread->event_set = PAPI_NULL;
    thread->papi_count = 0;
}

/* Pinned events would starve those that take turns, so PAPI gets all the hardware's or none. */
static bool papi_takes(const struct counter_definition *definition)
{
    for (uint32_t i = 0; i < counters.count && counter_needs_hardware(definition); i++) {
        if (counters.items[i].method != COUNTER_BY_PAPI &&
            counter_needs_hardware(&counters.items[i]))
            return false;
    }
    return definition->method == COUNTER_BY_PAPI;
}

/* Fails if the events do not fit the hardware together. */
static bool open_event_set(struct thread_counters *thread)
{
    for (uint32_t i = 0; i < counters.count; i++) {
        if (!papi_takes(&counters.items[i]))
            continue;
        if ((thread->event_set == PAPI_NULL &&
             PAPI_create_eventset(&thread->event_set) != PAPI_OK) ||
            PAPI_add_named_event(thread->event_set, counters.items[i].event) != PAPI_OK)
            return false;
        thread->papi_places[thread->papi_count++] = i;
    }
    return thread->papi_count && PAPI_start(thread->event_set) == PAPI_OK;
}

static void tell_version(void)
{
    int version = PAPI_get_opt(PAPI_LIB_VERSION, NULL);
    char text[32];

    snprintf(text, sizeof(text), "%d.%d.%d", PAPI_VERSION_MAJOR(version),
             PAPI_VERSION_MINOR(version), PAPI_VERSION_REVISION(version));
    host.add_fact("papi", text);
}

static void close_thread(void *state)
{
    struct thread_counters *thread = state;

    close_event_set(thread);
    for (uint32_t i = 0; i < thread->kernel_count; i++)
        counter_reader_close(&thread->readers[i]);
    munmap(thread, sizeof(*thread));
}

static void *open_thread(void)
{
    /* A forked child's malloc may stay locked: only the job's C library knew of the fork. */
    struct thread_counters *thread =
        mmap(NULL, sizeof(*thread), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (thread == MAP_FAILED)
        return NULL;
    catalog_adopt_thread();
    thread->event_set = PAPI_NULL;
    if (getpid() == papi_pid && !open_event_set(thread))
        close_event_set(thread);
    if (thread->papi_count)
        tell_version();

    for (uint32_t i = 0; i < counters.count; i++) {
        if (thread->papi_count && papi_takes(&counters.items[i]))
            continue;
        if (counter_reader_open(&thread->readers[thread->kernel_count], &counters.items[i], 0, 0)) {
            host.note("Some threads have no counters by region, since their events could not be "
                      "opened; raise `ulimit -n`");
            close_thread(thread);
            return NULL;
        }
        thread->kernel_places[thread->kernel_count++] = i;
    }
    return thread;
}

static uint32_t read_thread(void *state, double *values)
{
    struct thread_counters *thread = state;
    long long counts[COUNTERS_MAX];
    uint32_t estimates = 0;

    if (thread->papi_count && UNLIKELY(PAPI_read(thread->event_set, counts) != PAPI_OK))
        return METER_FAILED;
    for (uint32_t i = 0; i < thread->papi_count; i++)
        values[thread->papi_places[i]] = (double)counts[i];
    for (uint32_t i = 0; i < thread->kernel_count; i++) {
        bool estimated = false;

        thread->totals[i] += counter_reader_step(&thread->readers[i], &estimated);
        if (UNLIKELY(thread->readers[i].has_failed))
            return METER_FAILED;
        values[thread->kernel_places[i]] = thread->totals[i];
        estimates |= (uint32_t)estimated << thread->kernel_places[i];
    }
    return estimates;
}

__attribute__((visibility("default"))) const struct papi_module perfd_papi_module = {
    .meter = {start, open_thread, read_thread, close_thread},
    .define = catalog_define,
    .list = catalog_list,
    .preset_code = catalog_preset_code,
    .preset_name = catalog_preset_name,
    .version = {PAPI_VERSION_MAJOR(PAPI_VERSION), PAPI_VERSION_MINOR(PAPI_VERSION)},
};
