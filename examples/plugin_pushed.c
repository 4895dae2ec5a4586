/*
 * A plugin that pushes values as they come. Its thread reads a named pipe, to which a power meter's
 * software writes lines with the joules used since the line before.
 *
 *     cc -shared -fPIC -pthread $(pkg-config --cflags perfd) plugin_pushed.c -o meter.so
 *     perfd-run --plugin meter.so:/run/meter.fifo -- ./app
 */
#include <perfd_plugin.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LAST_LINE "end\n"

static const struct perfd_plugin_host *perfd;
static pthread_t thread;
static FILE *input;
static FILE *output;
static int counter;

static void *follow(void *unused)
{
    char line[64];

    while (fgets(line, sizeof(line), input) && strcmp(line, LAST_LINE) != 0)
        perfd->report(counter, perfd->now_ns(), strtod(line, NULL));
    return unused;
}

static const char *start(const struct perfd_plugin_host *host, const char *arguments)
{
    perfd = host;
    /* While it is also open for writing, the pipe has no end, and opening it does not wait. */
    output = fopen(arguments, "r+");
    input = output && ftell(output) < 0 ? fopen(arguments, "r") : NULL;
    if (!input)
        return "give it a named pipe, as in meter.so:PIPE";
    counter = host->add_counter("meter", "J", PERFD_PLUGIN_AMOUNT);
    return pthread_create(&thread, NULL, follow, NULL) == 0 ? NULL : "it cannot start a thread";
}

/* The thread first takes all that is still in the pipe. */
static void stop(void)
{
    fputs(LAST_LINE, output);
    fflush(output);
    pthread_join(thread, NULL);
}

const struct perfd_plugin perfd_plugin = {
    .version = PERFD_PLUGIN_VERSION,
    .kind = PERFD_PLUGIN_PUSHED,
    .start = start,
    .stop = stop,
};
