/* Takes the callers of some of the job's CUDA calls, with the unwinder of C++ exceptions. */
#include "agent/cuda/callers.h"

#include <execinfo.h>
#include <stdatomic.h>
#include <string.h>

#include "agent/cuda/forks.h"
#include "agent/cuda/library.h"
#include "agent/gpu.h"
#include "agent/objects.h"
#include "shared/segment/clock.h"
#include "shared/util/hash.h"

/* CUPTI reads the clock at least twice in a call. */
#define FREE_READINGS 2048
/* After those, a thread rests this many times as long as the unwinding took. */
#define REST_FACTOR 1000
/* A thread that was preempted while it unwound is not charged for all of that. */
#define COST_MAX_NS (500 * NS_PER_US)
/* The first call after a rest is mostly the one after a long wait, so some more are passed over. */
#define SKIPS_MAX 16
#define DEPTH_MAX 96
/* The C library's frames above a thread's first function. */
#define THREAD_START_DEPTH 2

static __thread struct {
    uint64_t next_ns;
    uint32_t skips;
} pace;

static _Atomic uint32_t readings;
static struct object tracers[3]; /* Whose frames are of no interest. */

void callers_start(void)
{
    void *address;

    backtrace(&address, 1);
    objects_find(cupti.cuptiActivityEnable, &tracers[0]);
    objects_find(callers_start, &tracers[1]);
    objects_find(perfd_module_gpu_callers, &tracers[2]);
}

static bool is_tracer(const void *address)
{
    for (size_t i = 0; i < LENGTH(tracers); i++) {
        if (object_contains(&tracers[i], address))
            return true;
    }
    return false;
}

static int collect(void **addresses, int capacity)
{
    void *all[DEPTH_MAX];
    int depth = backtrace(all, DEPTH_MAX);
    int count = 0;

    /* CUPTI's own thread reads the clock to convert the GPU's times, which a delay would skew. */
    if (depth > THREAD_START_DEPTH && depth < DEPTH_MAX &&
        object_contains(&tracers[0], all[depth - 1 - THREAD_START_DEPTH])) {
        callers_ignore_this_thread();
        return 0;
    }
    for (int i = 0; i < depth && count < capacity; i++) {
        if (!is_tracer(all[i]))
            addresses[count++] = all[i];
    }
    return count;
}

void callers_consider(uint64_t now_ns)
{
    if (LIKELY(now_ns < pace.next_ns))
        return;
    if (pace.skips) {
        pace.skips--;
        return;
    }
    if (!forks_hold_off())
        return;
    perfd_module_gpu_callers(collect);
    forks_allow();
    if (pace.next_ns == UINT64_MAX)
        return;
    if (readings < FREE_READINGS) {
        readings++;
        return;
    }

    uint64_t end_ns = clock_now_ns();
    pace.next_ns = end_ns + MIN(end_ns - now_ns, COST_MAX_NS) * REST_FACTOR;
    pace.skips = (uint32_t)(hash_mix(now_ns, end_ns) >> 32) % SKIPS_MAX;
}

void callers_ignore_this_thread(void)
{
    pace.next_ns = UINT64_MAX;
}

bool callers_include_cupti(void)
{
    void *all[DEPTH_MAX];
    int depth = backtrace(all, DEPTH_MAX);

    for (int i = 0; i < depth; i++) {
        if (object_contains(&tracers[0], all[i]))
            return true;
    }
    return false;
}
