/* Usage: calls COUNT. Calls an empty function, and prints the thread's CPU time per call in ns. */
#include <stdio.h>

#include "tests/bench/bench.h"

MEASURED static void empty(void)
{
    __asm__ volatile("");
}

PLAIN static double time_calls(long count)
{
    double start_ns = bench_read_ns(CLOCK_THREAD_CPUTIME_ID);

    for (long call = 0; call < count; call++)
        empty();
    return (bench_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / (double)count;
}

PLAIN int main(int count, char **arguments)
{
    long calls = bench_argument(count, arguments, 1);

    /* The first half lets a tool touch its buffers and settle. */
    time_calls(calls / 2);
    printf("%f\n", time_calls(calls - calls / 2));
    return 0;
}
