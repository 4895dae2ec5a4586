/* Prints the nanoseconds of a region's enter and leave, or with events of one bare PAPI_read. */
#include <papi.h>
#include <stdio.h>

#include "agent/include/perfd.h"
#include "tests/bench/bench.h"

#define BATCHES 40
#define CALLS 2000
#define EVENTS_MAX 16

static int start_events(int count, char **events)
{
    int set = PAPI_NULL;

    if (count > EVENTS_MAX || PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
        PAPI_create_eventset(&set) != PAPI_OK)
        exit(1);
    for (int i = 0; i < count; i++) {
        if (PAPI_add_named_event(set, events[i]) != PAPI_OK) {
            fprintf(stderr, "this PAPI cannot count %s by itself\n", events[i]);
            exit(1);
        }
    }
    if (PAPI_start(set) != PAPI_OK)
        exit(1);
    return set;
}

int main(int argc, char **argv)
{
    int set = argc > 1 ? start_events(argc - 1, argv + 1) : PAPI_NULL;
    perfd_id region = argc > 1 ? 0 : perfd_region_id("region");
    long long values[EVENTS_MAX];
    double best_ns = 1e18;

    for (int batch = 0; batch < BATCHES; batch++) {
        double start_ns = bench_read_ns(CLOCK_MONOTONIC);

        for (int i = 0; i < CALLS && set != PAPI_NULL; i++)
            PAPI_read(set, values);
        for (int i = 0; i < CALLS && set == PAPI_NULL; i++) {
            perfd_enter(region);
            perfd_leave(region);
        }

        double ns = (bench_read_ns(CLOCK_MONOTONIC) - start_ns) / CALLS;
        best_ns = ns < best_ns ? ns : best_ns;
    }
    printf("%f\n", best_ns);
    return 0;
}
