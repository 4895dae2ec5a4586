/*
 * Usage: blocks COUNT DEPTH. Allocates and frees from that many calls below main, with a thousand
 * blocks of mixed sizes alive, and prints the least CPU time of a pair in ns.
 */
#include <stdio.h>

#include "tests/bench/bench.h"

#define BATCHES 20
#define LIVE 1024

static void *volatile blocks[LIVE];

MEASURED static double time_pairs(long count, long depth)
{
    if (depth > 1) {
        volatile double result = time_pairs(count, depth - 1);

        return result;
    }

    double start_ns = bench_read_ns(CLOCK_THREAD_CPUTIME_ID);
    for (long pair = 0; pair < count; pair++) {
        free(blocks[pair % LIVE]);
        blocks[pair % LIVE] = malloc(16 + (size_t)pair * 40 % 504);
    }
    return (bench_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / (double)count;
}

int main(int count, char **arguments)
{
    long pairs = bench_argument(count, arguments, 1) / BATCHES;
    long depth = bench_argument(count, arguments, 2);
    double least_ns = 0;

    for (int batch = 0; batch < BATCHES; batch++) {
        double batch_ns = time_pairs(pairs, depth);

        least_ns = batch == 0 || batch_ns < least_ns ? batch_ns : least_ns;
    }
    printf("%f\n", least_ns);
    return 0;
}
