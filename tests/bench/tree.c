/*
 * Usage: tree THREADS ROUNDS. Each thread walks 1,023 call paths in an irregular order, with a
 * varying amount of work in each call. Prints the resident bytes that each thread has added.
 */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/bench/bench.h"

#define DEPTH 9
#define THREADS_MAX 64

static long rounds;
static pthread_barrier_t barrier;

static uint64_t left(int depth, uint64_t seed);
static uint64_t right(int depth, uint64_t seed);

PLAIN static inline uint64_t branch(int depth, uint64_t seed)
{
    for (uint64_t steps = 1 + (seed >> 58); steps > 0; steps--)
        seed = seed * UINT64_C(6364136223846793005) + 1;
    for (int child = 0; depth < DEPTH && child < 2; child++)
        seed = (seed >> 40 & 1 ? left : right)(depth + 1, seed);
    return seed;
}

MEASURED static uint64_t left(int depth, uint64_t seed)
{
    return branch(depth, seed + 1);
}

MEASURED static uint64_t right(int depth, uint64_t seed)
{
    return branch(depth, seed + 2);
}

PLAIN static void *walk(void *unused)
{
    uint64_t seed = 1;

    for (long round = 0; round < rounds; round++)
        seed = left(0, seed);
    /* Stays alive while the main thread looks at the memory. */
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

PLAIN static long resident_bytes(void)
{
    FILE *file = fopen("/proc/self/statm", "r");
    long pages = 0;

    if (!file || fscanf(file, "%*d %ld", &pages) != 1)
        abort();
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE);
}

PLAIN int main(int count, char **arguments)
{
    long thread_count = bench_argument(count, arguments, 1);
    long before = resident_bytes();
    pthread_t threads[THREADS_MAX];

    rounds = bench_argument(count, arguments, 2);
    if (thread_count < 1 || thread_count > THREADS_MAX)
        return 2;
    pthread_barrier_init(&barrier, NULL, (unsigned)thread_count + 1);
    for (long i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, walk, NULL);
    pthread_barrier_wait(&barrier);
    printf("%ld\n", (resident_bytes() - before) / thread_count);
    pthread_barrier_wait(&barrier);
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
