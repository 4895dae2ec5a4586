/*
 * A process's pauses. The tally is kept on a clock that stands still during a pause, so no thread
 * has to be told of one, and calls that span it come out right.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum pause_reason {
    PAUSE_BY_PROGRAM = 1,
    PAUSE_BY_WINDOW = 2,
};

#define PAUSE_REASONS 3
#define PAUSE_LOG_LENGTH 256

struct pause {
    /* value << 2 | reasons. With no reason the value is the ticks paused; else the time shown. */
    _Atomic uint64_t state;
    _Atomic uint64_t changes;
    _Atomic uint64_t log[PAUSE_LOG_LENGTH]; /* ticks << 1 | paused, of the latest changes. */
};

/* Outside a pause: how far the pause clock is behind. */
static inline uint64_t pause_lag_ticks(uint64_t state)
{
    return state >> 2;
}

static inline uint64_t pause_clock(uint64_t state, uint64_t ticks)
{
    return state & PAUSE_REASONS ? state >> 2 : ticks - pause_lag_ticks(state);
}

/* Any thread, and the daemon, may call this at any time. */
static inline void pause_set(struct pause *pause, enum pause_reason reason, bool paused,
                             uint64_t ticks)
{
    uint64_t old = atomic_load(&pause->state);
    uint64_t reasons;
    uint64_t value;
    bool changed;

    do {
        reasons = paused ? (old & PAUSE_REASONS) | reason : old & PAUSE_REASONS & ~reason;
        changed = !reasons != !(old & PAUSE_REASONS);
        value = old >> 2;
        /* One subtraction turns either meaning of the value into the other. */
        if (changed)
            value = ticks > value ? ticks - value : 0;
    } while (!atomic_compare_exchange_weak(&pause->state, &old, value << 2 | reasons));

    if (changed) {
        uint64_t index = atomic_fetch_add(&pause->changes, 1) % PAUSE_LOG_LENGTH;

        atomic_store(&pause->log[index], ticks << 1 | (reasons != 0));
    }
}
