/* A polled plugin that does what its arguments say. Its counter "reads" is the number of reads. */
#include <math.h>
#include <perfd_plugin.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef VERSION
#define VERSION PERFD_PLUGIN_VERSION
#endif
#ifndef KIND
#define KIND PERFD_PLUGIN_POLLED
#endif

#define THREADS 4
#define REPORTS 25000

void missing_function(void);

static const struct perfd_plugin_host *perfd;
static const char *fault;
static int reads;

static bool is(const char *name)
{
    return strcmp(fault, name) == 0;
}

static void hang_if(bool wanted)
{
    if (!wanted)
        return;
    /* What a plugin starts must end with it. */
    fork();
    for (;;)
        pause();
}

static const char *start(const struct perfd_plugin_host *host, const char *arguments)
{
    perfd = host;
    fault = arguments;
#ifdef UNRESOLVED
    missing_function();
#endif
    if (is("crash_in_start"))
        abort();
    hang_if(is("hang_in_start"));
    if (is("with_child") && fork() == 0) {
        for (;;)
            pause();
    }
    if (!is("no_counter")) {
        host->add_counter("reads", NULL, PERFD_PLUGIN_LEVEL);
        host->add_counter("pushed", NULL, PERFD_PLUGIN_AMOUNT);
    }
    return is("refuse") ? "no such device" : NULL;
}

static void read_values(double *values)
{
    values[0] = ++reads;
    if (is("slow"))
        usleep(20000);
    if (reads < 2)
        return;
    if (is("crash_in_read"))
        raise(SIGSEGV);
    if (is("exit_in_read"))
        _exit(7);
    hang_if(is("hang_in_read"));
    for (int fd = 3; is("scribble") && fd < 1024; fd++)
        (void)!write(fd, "this is far from any message of perfd's", 32);
}

static void *push(void *unused)
{
    for (int i = 0; i < REPORTS; i++)
        perfd->report(1, perfd->now_ns(), 1);
    return unused;
}

static void stop(void)
{
    pthread_t threads[THREADS];

    hang_if(is("hang_in_stop"));
    if (is("bad_values")) {
        perfd->report(1, 1, 1);
        perfd->report(1, UINT64_MAX, 1);
        perfd->report(1, perfd->now_ns(), INFINITY);
        perfd->report(perfd->add_counter("late", NULL, PERFD_PLUGIN_LEVEL), perfd->now_ns(), 1);
        perfd->report(1, perfd->now_ns(), 5);
    }
    if (!is("flood"))
        return;
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, push, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

const struct perfd_plugin perfd_plugin = {VERSION, KIND, 10, start, read_values, stop};
