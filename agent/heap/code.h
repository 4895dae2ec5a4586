/* What is known of each return address: its name, and the step to the frame above. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "agent/attributes.h"
#include "agent/heap/cfi.h"
#include "shared/util/hash.h"
#include "shared/util/macros.h"

struct call_site {
    _Atomic uintptr_t address; /* Written last. */
    struct step step;
    uint32_t name;
    uint32_t object;
};

struct code {
    struct call_site *sites; /* By hash; at most half full. */
    uint32_t mask;
    _Atomic uint32_t era; /* A new one starts when code is unloaded. */
};

extern AGENT_HIDDEN struct code code;

/* `capacity` is a power of two. A forked child keeps what is known, as it keeps the names. */
bool code_start(uint32_t capacity);

const struct call_site *code_find_slowly(uintptr_t address);

static inline struct call_site *code_slot(uintptr_t address, uint32_t probe)
{
    return &code.sites[(hash_mix(0, address) + probe) & code.mask];
}

/* Past the cap, the name is NAME_OTHER and the step unknown. */
static inline const struct call_site *code_find(uintptr_t address)
{
    const struct call_site *site = code_slot(address, 0);

    if (LIKELY(atomic_load_explicit(&site->address, memory_order_acquire) == address))
        return site;
    return code_find_slowly(address);
}

void code_forget_unloaded(void);
