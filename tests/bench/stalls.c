/* Spins until SIGTERM. Prints the longest time, in ms, for which it stood still after SIGUSR1. */
#include <signal.h>
#include <stdio.h>

#include "tests/bench/bench.h"

static volatile sig_atomic_t last_signal;

static void note(int number)
{
    last_signal = number;
}

int main(void)
{
    double longest_ns = 0;

    signal(SIGUSR1, note);
    signal(SIGTERM, note);
    puts("ready");
    fflush(stdout);
    for (double last_ns = 0; last_signal != SIGTERM;) {
        double now_ns = bench_read_ns(CLOCK_MONOTONIC);

        if (last_signal && last_ns && now_ns - last_ns > longest_ns)
            longest_ns = now_ns - last_ns;
        last_ns = now_ns;
    }
    printf("%f\n", longest_ns / 1e6);
    return 0;
}
