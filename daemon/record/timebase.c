/* Reads ticks and CLOCK_MONOTONIC together. */
#include "daemon/record/timebase.h"

#define READINGS 3

/* The reading that took the least time was not interrupted. */
static void read_both(struct timebase *timebase)
{
    uint64_t shortest = UINT64_MAX;

    if (timebase->source == TICKS_FROM_MONOTONIC) {
        timebase->ticks = timebase->ns = clock_now_ns();
        return;
    }
    for (int i = 0; i < READINGS; i++) {
        uint64_t before = clock_read_counter();
        uint64_t now_ns = clock_now_ns();
        uint64_t took = clock_read_counter() - before;

        if (took <= shortest) {
            shortest = took;
            timebase->ticks = before + took / 2;
            timebase->ns = now_ns;
        }
    }
}

void timebase_init(struct timebase *timebase, enum tick_source source)
{
    *timebase = (struct timebase){
        .source = source,
        .ns_per_tick = (double)NS_PER_MS / (double)clock_nominal_ticks_per_ms(source),
    };
    read_both(timebase);
    timebase->first_ticks = timebase->ticks;
    timebase->first_ns = timebase->ns;
}

void timebase_update(struct timebase *timebase)
{
    read_both(timebase);
    if (timebase->ticks > timebase->first_ticks && timebase->ns > timebase->first_ns)
        timebase->ns_per_tick = (double)(timebase->ns - timebase->first_ns) /
                                (double)(timebase->ticks - timebase->first_ticks);
}
