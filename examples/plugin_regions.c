/*
 * A plugin that is read at each region's enter and leave: how often the thread went to sleep, and
 * how often it lost its CPU. It needs no privileges, unlike perf::CONTEXT-SWITCHES.
 *
 *     cc -shared -fPIC $(pkg-config --cflags perfd) plugin_regions.c -o switches.so
 *     perfd-run --plugin switches.so -- ./app
 *     perfd report --view counters --by region
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <perfd_plugin.h>
#include <stddef.h>
#include <sys/resource.h>

static int sleeps;
static int preemptions;

static const char *start(const struct perfd_plugin_host *host, const char *arguments)
{
    if (*arguments)
        return "it takes no arguments";
    sleeps = host->add_counter("sleeps", NULL, PERFD_PLUGIN_RUNNING);
    preemptions = host->add_counter("preemptions", NULL, PERFD_PLUGIN_RUNNING);
    return sleeps < 0 || preemptions < 0 ? "there are too many counters" : NULL;
}

/* It runs on the thread that is measured, which may be in a signal handler: no locks, no malloc. */
static void read_values(double *values)
{
    struct rusage usage;

    if (getrusage(RUSAGE_THREAD, &usage) == 0) {
        values[sleeps] = (double)usage.ru_nvcsw;
        values[preemptions] = (double)usage.ru_nivcsw;
    }
}

const struct perfd_plugin perfd_plugin = {
    .version = PERFD_PLUGIN_VERSION,
    .kind = PERFD_PLUGIN_REGIONS,
    .start = start,
    .read = read_values,
};
