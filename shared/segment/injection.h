/* How a daemon turns the MPI wrappers of an injected agent on and off. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define INJECTION_LIBRARY "libperfd-inject.so"

enum injection_kind {
    INJECTION_NONE,
    INJECTION_OF_MPI, /* The process had the agent already. */
    INJECTION_OF_AGENT,
};

struct injection {
    /* Goes up by one at each change, so that the agent can tell that it has missed calls. */
    _Atomic uint64_t state;
    _Atomic uint32_t kind;
};

static inline bool injection_is_on(uint64_t state)
{
    return state & 1;
}

static inline void injection_turn(struct injection *injection, bool on)
{
    uint64_t state = injection->state;

    if (injection_is_on(state) != on)
        atomic_compare_exchange_strong(&injection->state, &state, state + 1);
}
