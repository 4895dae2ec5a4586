/*
 * Usage: neighbours COUNT IS_THREAD. Times calls of an empty function, in ns of the thread's CPU
 * time, while a thread on another CPU calls it too. With 0 that is a process, which shares only
 * hardware.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/bench.h"

#define BATCH_CALLS 20000

static atomic_bool *is_done;

MEASURED static void empty(void)
{
    __asm__ volatile("");
}

PLAIN static void *keep_busy(void *unused)
{
    bench_bind_to_allowed_cpu(0, 1);
    while (!*is_done)
        empty();
    return unused;
}

PLAIN int main(int count, char **arguments)
{
    long batches = bench_argument(count, arguments, 1) / BATCH_CALLS;
    double *times_ns = calloc((size_t)batches, sizeof(*times_ns));
    bool is_thread = bench_argument(count, arguments, 2);
    pthread_t neighbour;

    is_done = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (is_thread) {
        pthread_create(&neighbour, NULL, keep_busy, NULL);
    } else if (fork() == 0) {
        keep_busy(NULL);
        _exit(0);
    }
    bench_bind_to_allowed_cpu(0, 0);
    for (long batch = 0; batch < batches; batch++) {
        double start_ns = bench_read_ns(CLOCK_THREAD_CPUTIME_ID);

        for (long call = 0; call < BATCH_CALLS; call++)
            empty();
        times_ns[batch] = bench_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    }
    *is_done = true;
    if (is_thread)
        pthread_join(neighbour, NULL);
    else
        wait(NULL);
    printf("%f\n", bench_median(times_ns, (size_t)batches) / BATCH_CALLS);
    free(times_ns);
    return 0;
}
