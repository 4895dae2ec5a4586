/* What the benchmarks' programs share. Only functions that are marked MEASURED call the hooks. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define MEASURED __attribute__((noinline))
#define PLAIN __attribute__((no_instrument_function))

PLAIN static inline double bench_read_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

PLAIN static inline long bench_argument(int count, char **arguments, int index)
{
    if (index >= count)
        abort();
    return strtol(arguments[index], NULL, 10);
}
