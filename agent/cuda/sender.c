/* Sends records to the daemon, and counts those that are lost. */
#include "agent/cuda/sender.h"

#include <errno.h>
#include <stdatomic.h>

#include "agent/module.h"
#include "shared/segment/clock.h"

#define WAIT_STEP_NS NS_PER_MS
#define STEPS_PER_PROBE 200
#define HURRIED_STEPS_MAX 2000

static uint64_t lost;
static bool gave_up;
static atomic_bool hurried;
static _Atomic uint64_t progress;

static bool deliver(const struct gpu_record *record)
{
    unsigned hurried_steps = 0;

    for (unsigned step = 1;; step++) {
        int result = perfd_module_gpu_send(record);

        atomic_store_explicit(&progress, atomic_load_explicit(&progress, memory_order_relaxed) + 1,
                              memory_order_relaxed);
        if (result != -EAGAIN || gave_up)
            return result == 0;
        nanosleep(&(struct timespec){.tv_nsec = WAIT_STEP_NS}, NULL);
        hurried_steps += hurried && !perfd_module_gpu_is_lossless();
        gave_up = hurried_steps > HURRIED_STEPS_MAX ||
                  (step % STEPS_PER_PROBE == 0 && !perfd_module_gpu_daemon_lives());
    }
}

void sender_send(const struct gpu_record *record)
{
    lost += !deliver(record);
}

void sender_count_lost(uint64_t records)
{
    lost += records;
}

void sender_report_lost(bool is_last)
{
    struct gpu_record record = {.kind = GPU_DROPPED, .device = GPU_NO_DEVICE, .bytes = lost};

    /* With nobody reading, the room that the ring keeps for this must last to the end. */
    if (lost && (is_last || !gave_up) && deliver(&record))
        lost = 0;
}

void sender_tell_state(enum gpu_state state, const char *reason)
{
    struct gpu_record record = {
        .kind = GPU_STATE,
        .flags = (uint8_t)state,
        .device = GPU_NO_DEVICE,
        .name = perfd_module_gpu_name(reason),
        .start_ns = clock_now_ns(),
    };

    /* A thread of the job cannot wait for room, and a note needs none. */
    if (perfd_module_gpu_send(&record) < 0 && reason)
        perfd_module_note("cuda", reason);
}

void sender_hurry(void)
{
    hurried = true;
}

uint64_t sender_progress(void)
{
    return progress;
}
