/*
 * Usage: twins CALLS CYCLE. Calls a function of 200 ns, of which one call in CYCLE takes ten times
 * as long; 0 for none. A twin with no hooks takes turns with it. Prints the twin's total time in
 * ns.
 */
#include <stdio.h>

#include "tests/bench/bench.h"

#define CALL_NS 200
#define TURN_CALLS 4096

/* Each step needs the last one's result, so that calls cannot overlap in the processor. */
static uint64_t chain = 1;

PLAIN __attribute__((noinline)) static void twin(long steps)
{
    uint64_t value = chain;

    for (long step = 0; step < steps; step++)
        value = value * value + 1;
    chain = value;
}

MEASURED static void measured(long steps)
{
    twin(steps);
}

PLAIN static long steps_per_call(void)
{
    const long steps = 100000;
    double shortest_ns = 1e18;

    for (int round = 0; round < 20; round++) {
        double start_ns = bench_read_ns(CLOCK_MONOTONIC);

        twin(steps);
        double elapsed_ns = bench_read_ns(CLOCK_MONOTONIC) - start_ns;
        shortest_ns = elapsed_ns < shortest_ns ? elapsed_ns : shortest_ns;
    }
    return (long)((double)steps * CALL_NS / shortest_ns) + 1;
}

PLAIN int main(int count, char **arguments)
{
    long calls = bench_argument(count, arguments, 1);
    long cycle = bench_argument(count, arguments, 2);
    long usual_steps = steps_per_call();
    static long steps[TURN_CALLS];
    double twin_ns = 0;

    for (long call = 0; call < TURN_CALLS; call++)
        steps[call] = cycle && call % cycle == 0 ? 10 * usual_steps : usual_steps;
    for (long turn = 0; turn < calls / TURN_CALLS; turn++) {
        double start_ns = bench_read_ns(CLOCK_MONOTONIC);

        for (long call = 0; call < TURN_CALLS; call++)
            twin(steps[call]);
        twin_ns += bench_read_ns(CLOCK_MONOTONIC) - start_ns;
        for (long call = 0; call < TURN_CALLS; call++)
            measured(steps[call]);
    }
    printf("%f\n", twin_ns);
    return chain == 0;
}
