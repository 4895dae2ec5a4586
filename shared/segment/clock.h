/* The clocks that agent and daemon share. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "shared/util/macros.h"

enum tick_source {
    TICKS_FROM_COUNTER = 1,   /* The TSC, or Arm's virtual counter. */
    TICKS_FROM_MONOTONIC = 2, /* CLOCK_MONOTONIC, where the kernel does not trust the TSC. */
};

static inline uint64_t clock_read_ns(clockid_t clock)
{
    struct timespec now = {0};

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

static inline uint64_t clock_read_counter(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;

    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
#error "perfd runs on x86-64 and aarch64"
#endif
}

static inline uint64_t clock_read_ticks(enum tick_source source)
{
    return LIKELY(source == TICKS_FROM_COUNTER) ? clock_read_counter() : clock_now_ns();
}

/* Near enough to choose intervals by. The daemon measures the rate that converts times. */
static inline uint64_t clock_nominal_ticks_per_ms(enum tick_source source)
{
    if (source != TICKS_FROM_COUNTER)
        return NS_PER_MS;
#if defined(__aarch64__)
    uint64_t frequency_hz;

    __asm__("mrs %0, cntfrq_el0" : "=r"(frequency_hz));
    return MAX(frequency_hz / 1000, 1);
#else
    return 2500000;
#endif
}
