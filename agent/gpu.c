/* What the agent's core offers a GPU module. */
#include <errno.h>

#include "agent/handover.h"
#include "agent/hot.h"
#include "agent/names.h"
#include "agent/process.h"
#include "agent/timeline.h"

#pragma GCC visibility push(default)
#include "agent/gpu.h"
#pragma GCC visibility pop

#define KEPT_WORDS (8 * (GPU_RECORD_WORDS + 1))
#define CALLERS_MAX 64

AGENT_RARE bool perfd_module_gpu_start(void)
{
    if (!process_ready() || !process.settings.socket[0])
        return false;
    process.segment.header->launches_late = true;
    return true;
}

bool perfd_module_gpu_is_paused(void)
{
    return process_ready() && process.segment.header->pause.state & PAUSE_BY_PROGRAM;
}

bool perfd_module_gpu_is_lossless(void)
{
    return process.settings.flags & AGENT_LOSSLESS;
}

uint32_t perfd_module_gpu_name(const char *text)
{
    if (!text || !process_ready())
        return NAME_NULL;
    return names_intern(&(struct name_key){.kind = NAME_GPU, .text = text});
}

/* Whether so many words can be added without beginning a gap or prolonging one. */
static bool has_room(const struct ring_writer *ring, uint64_t words)
{
    return ring_reserve(ring, (uint32_t)words) ||
           ring_room(ring) >= (ring->dropping ? ring->mask / 2 : words);
}

int perfd_module_gpu_send(const struct gpu_record *record)
{
    struct thread *thread = thread_acquire(CALLER_STACK_POINTER());
    bool is_urgent = record->kind == GPU_STATE || record->kind == GPU_DROPPED;
    uint64_t payload[GPU_RECORD_WORDS];

    if (!thread)
        return -EPIPE;

    bool fits = has_room(&thread->ring, GPU_RECORD_WORDS + 1 + (is_urgent ? 0 : KEPT_WORDS));
    if (fits) {
        memcpy(payload, record, sizeof(payload));
        timeline_add_long(thread, RING_GPU, payload, GPU_RECORD_WORDS, process_ticks());
    }
    thread_release(thread);
    return fits ? 0 : -EAGAIN;
}

AGENT_RARE bool perfd_module_gpu_daemon_lives(void)
{
    int saved_errno = errno;
    bool lives = process_ready() && !process.segment.header->abandoned &&
                 handover_daemon_lives(process.settings.socket);

    errno = saved_errno;
    return lives;
}

AGENT_RARE void perfd_module_gpu_callers(int (*collect)(void **addresses, int capacity))
{
    struct thread *thread = thread_acquire(CALLER_STACK_POINTER());
    void *addresses[CALLERS_MAX];
    uint64_t payload[CALLERS_MAX];

    if (!thread)
        return;
    if (!(thread_pause_state(thread) & PAUSE_REASONS) && !thread->ring.dropping &&
        ring_room(&thread->ring) > thread->ring.mask / 2) {
        int saved_errno = errno;
        uint64_t start_ticks = process_ticks();
        int count = collect(addresses, CALLERS_MAX);

        for (int i = 0; i < count; i++)
            payload[i] = (uintptr_t)addresses[i];
        /* The middle is farthest from the neighbouring calls, which have another clock. */
        if (count > 0)
            timeline_add_long(thread, RING_CALLERS, payload, (uint32_t)count,
                              start_ticks + (process_ticks() - start_ticks) / 2);
        errno = saved_errno;
    }
    thread_release(thread);
}
