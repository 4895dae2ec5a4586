/* Usage: teams COUNT THREADS. Runs empty parallel regions, and prints the ns of one, at best. */
#include <stdio.h>

#include "tests/bench/bench.h"

#define BATCHES 200

int main(int count, char **arguments)
{
    long regions = bench_argument(count, arguments, 1) / BATCHES;
    int threads = (int)bench_argument(count, arguments, 2);
    double best_ns = 0;

    for (int batch = 0; batch < BATCHES && threads > 0; batch++) {
        double start_ns = bench_read_ns(CLOCK_MONOTONIC);

        for (long region = 0; region < regions; region++) {
#pragma omp parallel num_threads(threads)
            __asm__ volatile("");
        }

        double each_ns = (bench_read_ns(CLOCK_MONOTONIC) - start_ns) / (double)regions;
        if (batch == 0 || each_ns < best_ns)
            best_ns = each_ns;
    }
    printf("%f\n", best_ns);
    return 0;
}
