/*
 * Usage: gaps MILLISECONDS. Spins on the clock, and prints the share of its CPU time that went to
 * short interruptions, such as taking a sample. Longer ones are other tasks' turns, and left out.
 */
#include <stdio.h>
#include <string.h>

#include "tests/bench/bench.h"

#define GAP_MIN_NS 500
#define GAP_MAX_NS 200000

int main(int count, char **arguments)
{
    double wanted_ns = 1e6 * (double)bench_argument(count, arguments, 1);
    double before_ns = bench_read_ns(CLOCK_MONOTONIC);
    double spun_ns = 0;
    double gaps_ns = 0;
    char stack[128 * 1024];

    /* Each sample then copies as much stack as it ever does. */
    explicit_bzero(stack, sizeof(stack));
    while (spun_ns < wanted_ns) {
        double now_ns = bench_read_ns(CLOCK_MONOTONIC);
        double step_ns = now_ns - before_ns;

        if (step_ns < GAP_MAX_NS) {
            spun_ns += step_ns;
            gaps_ns += step_ns > GAP_MIN_NS ? step_ns : 0;
        }
        before_ns = now_ns;
    }
    printf("%.9f\n", gaps_ns / spun_ns);
    return 0;
}
