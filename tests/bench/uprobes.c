/*
 * Usage: uprobes CALLS BARE
 * Prints the nanoseconds per call in the best batch. With a BARE of 1 or 2, it gives its own
 * function probes that only count: one at the entry, and a uretprobe (1) or one on the return
 * instruction (2).
 */
#include <stdbool.h>
#include <stdio.h>

#include "daemon/sources/perf_event.h"
#include "tests/bench/bench.h"

#define BATCHES 20

extern const char __executable_start[]; /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */

/* Like most functions, it starts by saving a register. */
void probed(void);
void probed_return(void);
__asm__(".text\n"
        ".type probed, @function\n"
        "probed: push %rbx; pop %rbx\n"
        "probed_return: ret\n"
        ".size probed, . - probed\n");

static void place_bare_probes(bool has_uretprobe)
{
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
    char type[16];

    if (!file || !fgets(type, sizeof(type), file))
        abort();
    fclose(file);
    for (unsigned on_return = 0; on_return < 2; on_return++) {
        const struct perf_event_attr attributes = {
            .type = (uint32_t)strtoul(type, NULL, 10),
            .size = sizeof(attributes),
            .config = on_return && has_uretprobe,
            .uprobe_path = (uintptr_t) "/proc/self/exe",
            .probe_offset = (uintptr_t)(on_return && !has_uretprobe ? probed_return : probed) -
                            (uintptr_t)__executable_start,
        };

        if (perf_event_open_on(&attributes, 0, -1) < 0)
            abort();
    }
}

int main(int count, char **arguments)
{
    long calls = bench_argument(count, arguments, 1) / BATCHES;
    double best_ns = 1e18;

    if (bench_argument(count, arguments, 2))
        place_bare_probes(bench_argument(count, arguments, 2) == 1);
    for (int batch = 0; batch < BATCHES; batch++) {
        double start_ns = bench_read_ns(CLOCK_MONOTONIC);

        for (long call = 0; call < calls; call++)
            probed();

        double time_ns = bench_read_ns(CLOCK_MONOTONIC) - start_ns;
        best_ns = time_ns < best_ns ? time_ns : best_ns;
    }
    printf("%f\n", best_ns / (double)calls);
    return 0;
}
