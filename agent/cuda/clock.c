/* The clock that CUPTI is given. */
#include "agent/cuda/clock.h"

#include <stdatomic.h>
#include <stdbool.h>

#include "agent/cuda/callers.h"
#include "shared/segment/clock.h"

static uint64_t shift_ns;
static atomic_bool stopped;

void cuda_clock_start(void)
{
    shift_ns = clock_read_ns(CLOCK_REALTIME) - clock_now_ns();
}

void cuda_clock_stop(void)
{
    stopped = true;
}

uint64_t cuda_clock_read(void)
{
    if (atomic_load_explicit(&stopped, memory_order_relaxed))
        return clock_read_ns(CLOCK_REALTIME);

    uint64_t now_ns = clock_now_ns();
    callers_consider(now_ns);
    return now_ns + shift_ns;
}

uint64_t cuda_clock_to_monotonic_ns(uint64_t timestamp)
{
    int64_t time_ns = (int64_t)(timestamp - shift_ns);

    return timestamp && time_ns > 0 ? (uint64_t)time_ns : 0;
}
