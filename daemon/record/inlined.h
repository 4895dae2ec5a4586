/* Stores the functions that are inlined at an address as a chain of sites, within a cap. */
#pragma once

#include "daemon/record/ledger.h"
#include "daemon/symbols/description.h"

#define INLINED_MEMORY_MAX (16 * MIB)

/* All zeros is an empty one. */
struct inlined_sites {
    struct map ids;
    size_t memory;
    bool overflowed;
};

void inlined_sites_finish(struct inlined_sites *sites);

/* Returns the id of the outermost frame's site; or 0 if there is no frame, or no room. */
uint32_t inlined_sites_add(struct inlined_sites *sites, struct ledger *ledger, uint32_t module,
                           const inlined_frame_list *frames);
