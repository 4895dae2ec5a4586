/* A plugin for regions whose counter the program advances, and with -DPROGRAM that program. */
#include <math.h>
#include <perfd.h>
#include <perfd_plugin.h>
#include <pthread.h>
#include <stddef.h>

#ifdef PROGRAM
__thread double steps;

__attribute__((noinline)) static void leaf(void)
{
    steps += 3;
}

__attribute__((noinline)) static void branch(void)
{
    steps += 1;
    leaf();
    leaf();
}

__attribute__((no_instrument_function)) static void *work(void *count)
{
    perfd_begin("work");
    steps += 0.5;
    for (long i = 0; i < (long)count; i++)
        branch();
    perfd_end("work");
    return NULL;
}

__attribute__((no_instrument_function)) int main(void)
{
    pthread_t thread;

    work((void *)CALLS);
    pthread_create(&thread, NULL, work, (void *)(2L * CALLS));
    return pthread_join(thread, NULL);
}
#else
extern __thread double steps;

static const char *start(const struct perfd_plugin_host *host, const char *arguments)
{
    (void)arguments;
    host->add_counter("never", NULL, PERFD_PLUGIN_RUNNING);
    host->add_counter("level", NULL, PERFD_PLUGIN_LEVEL);
    host->add_counter("steps", "m", PERFD_PLUGIN_RUNNING);
    return NULL;
}

static void read_values(double *values)
{
    values[0] = NAN;
    values[1] = steps;
}

const struct perfd_plugin perfd_plugin = {
    .version = PERFD_PLUGIN_VERSION,
    .kind = PERFD_PLUGIN_REGIONS,
    .start = start,
    .read = read_values,
};
#endif
