/*
 * Usage: neighbours COUNT MEASURED. Times calls of an empty function, in ns of the thread's CPU
 * time, while a thread on another CPU calls the same function, or with 0 a twin that has no hooks.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

#include "tests/bench/bench.h"

#define BATCH_CALLS 20000

static _Alignas(128) atomic_bool is_done;

MEASURED static void empty(void)
{
    __asm__ volatile("");
}

PLAIN __attribute__((noinline)) static void twin(void)
{
    __asm__ volatile("");
}

PLAIN static void *keep_busy(void *is_measured)
{
    bench_bind_to_allowed_cpu(0, 1);
    while (!is_done)
        (is_measured ? empty : twin)();
    return NULL;
}

PLAIN int main(int count, char **arguments)
{
    long batches = bench_argument(count, arguments, 1) / BATCH_CALLS;
    double *times_ns = calloc((size_t)batches, sizeof(*times_ns));
    pthread_t neighbour;

    pthread_create(&neighbour, NULL, keep_busy, (void *)bench_argument(count, arguments, 2));
    bench_bind_to_allowed_cpu(0, 0);
    for (long batch = 0; batch < batches; batch++) {
        double start_ns = bench_read_ns(CLOCK_THREAD_CPUTIME_ID);

        for (long call = 0; call < BATCH_CALLS; call++)
            empty();
        times_ns[batch] = bench_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    }
    is_done = true;
    pthread_join(neighbour, NULL);
    printf("%f\n", bench_median(times_ns, (size_t)batches) / BATCH_CALLS);
    free(times_ns);
    return 0;
}
