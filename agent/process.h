/* The agent's state for the whole process, which is set up at the first event. */
#pragma once

#include "agent/attributes.h"
#include "agent/segment.h"
#include "shared/segment/clock.h"
#include "shared/segment/handover.h"

enum process_state {
    PROCESS_UNSTARTED,
    PROCESS_STARTING,
    PROCESS_RECORDING,
    PROCESS_FAILED,
};

struct process {
    _Atomic enum process_state state;
    bool forked;
    bool is_careful; /* There are meters, or the ticks are no counter: the short way is shut. */
    struct agent_settings settings;
    struct segment segment;
    enum tick_source tick_source;
    uint64_t ticks_per_ms;
    uint64_t clock_cost_ticks; /* Of one reading. */
    uint64_t timed_cost;       /* As in the segment's header. */
};

extern AGENT_HIDDEN struct process process;

bool process_start(void);

/* Returns whether the process has a segment, after setting one up if need be. Keeps errno. */
static inline bool process_ready(void)
{
    return LIKELY(process.state == PROCESS_RECORDING) || process_start();
}

/* Returns whether functions and the C interface are to be recorded, and sets nothing up. */
bool process_wants_regions(void);

/* Both of these. It sets up no segment if regions are not wanted. */
static inline bool process_records_regions(void)
{
    if (LIKELY(process.state == PROCESS_RECORDING))
        return !(process.settings.flags & AGENT_NO_REGIONS);
    return process_wants_regions() && process_start();
}

static inline uint64_t process_ticks(void)
{
    return clock_read_ticks(process.tick_source);
}
