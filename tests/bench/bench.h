/* What the benchmarks' programs share. Only functions that are marked MEASURED call the hooks. */
#pragma once

#include <sched.h>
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

PLAIN static inline int bench_compare(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;

    return (difference > 0) - (difference < 0);
}

/* Sorts them. */
PLAIN static inline double bench_median(double *values, size_t count)
{
    qsort(values, count, sizeof(*values), bench_compare);
    return values[count / 2];
}

/* Binds a thread, or with 0 this one, to one of the CPUs that it may use, which count from 0. */
PLAIN static inline void bench_bind_to_allowed_cpu(pid_t tid, int index)
{
    cpu_set_t allowed = {0};
    cpu_set_t one = {0};

    sched_getaffinity(tid, sizeof(allowed), &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && index-- == 0)
            CPU_SET(cpu, &one);
    }
    if (sched_setaffinity(tid, sizeof(one), &one) < 0)
        abort();
}
