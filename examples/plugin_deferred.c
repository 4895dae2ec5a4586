/*
 * A plugin that hands over its values at the end, and so costs the job nothing. It reads the log of
 * another program, whose lines are the wall clock's seconds and a running total of requests.
 *
 *     cc -shared -fPIC $(pkg-config --cflags perfd) plugin_deferred.c -o log.so
 *     perfd-run --plugin log.so:requests.log -- ./app
 */
#include <perfd_plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const struct perfd_plugin_host *perfd;
static FILE *log_file;
static int counter;

static const char *start(const struct perfd_plugin_host *host, const char *arguments)
{
    perfd = host;
    log_file = fopen(arguments, "r");
    if (!log_file)
        return "give it a log that exists, as in log.so:FILE";
    /* What is there already is older than the job. */
    fseek(log_file, 0, SEEK_END);
    counter = host->add_counter("requests", NULL, PERFD_PLUGIN_RUNNING);
    return NULL;
}

static void stop(void)
{
    struct timespec wall;
    char line[128];

    clock_gettime(CLOCK_REALTIME, &wall);

    uint64_t now_ns = perfd->now_ns();
    while (fgets(line, sizeof(line), log_file)) {
        char *rest;
        double age_s = (double)wall.tv_sec - strtod(line, &rest) + (double)wall.tv_nsec / 1e9;

        perfd->report(counter, now_ns - (uint64_t)(int64_t)(age_s * 1e9), strtod(rest, NULL));
    }
    fclose(log_file);
}

const struct perfd_plugin perfd_plugin = {
    .version = PERFD_PLUGIN_VERSION,
    .kind = PERFD_PLUGIN_DEFERRED,
    .start = start,
    .stop = stop,
};
