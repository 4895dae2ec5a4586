/*
 * Usage: switches CPU ROUNDS
 * Two threads on one CPU wake each other through pipes. Prints the nanoseconds of one switch, from
 * the best of several batches.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/bench/bench.h"

#define BATCHES 20

static int there[2];
static int back[2];

static void *echo(void *unused)
{
    char byte;

    while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
        continue;
    return unused;
}

int main(int count, char **arguments)
{
    long rounds = bench_argument(count, arguments, 2);
    double best_ns = 1e18;
    pthread_t other;
    cpu_set_t cpus;
    char byte = 0;

    CPU_ZERO(&cpus);
    CPU_SET((size_t)bench_argument(count, arguments, 1), &cpus);
    if (sched_setaffinity(0, sizeof(cpus), &cpus) || pipe(there) || pipe(back) ||
        pthread_create(&other, NULL, echo, NULL))
        return 1;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start_ns = bench_read_ns(CLOCK_MONOTONIC);

        for (long round = 0; round < rounds; round++) {
            if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
                return 1;
        }

        double batch_ns = bench_read_ns(CLOCK_MONOTONIC) - start_ns;
        best_ns = batch_ns < best_ns ? batch_ns : best_ns;
    }
    printf("%f\n", best_ns / (double)(2 * rounds));
    return 0;
}
