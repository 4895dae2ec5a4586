/* Usage: ranges COUNT SPANS. Makes empty NVTX ranges, and prints the CPU time of each in ns. */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

#include "tests/bench/bench.h"

static double time_ranges(long count, long spans)
{
    double start_ns = bench_read_ns(CLOCK_THREAD_CPUTIME_ID);

    for (long range = 0; range < count; range++) {
        if (spans) {
            nvtxRangeEnd(nvtxRangeStartA("forward"));
        } else {
            nvtxRangePushA("forward");
            nvtxRangePop();
        }
    }
    return (bench_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / (double)count;
}

int main(int count, char **arguments)
{
    long ranges = bench_argument(count, arguments, 1);
    long spans = bench_argument(count, arguments, 2);

    time_ranges(ranges / 2, spans);
    printf("%f\n", time_ranges(ranges - ranges / 2, spans));
    return 0;
}
