/* OpenMP's workers, whose calls are ended for them: see struct openmp_end. */
#pragma once

#include "daemon/sources/agent/slot.h"

struct team_end {
    uint64_t ticks;       /* 0 if the thread is not such a worker. */
    uint64_t clock_ticks; /* The same on the pause clock. */
};

/* It has to be read before the nodes, and before the ring's head. */
struct team_end teams_read_end(const struct slot_reader *slot);

/* Whether a call on that node, if one is open, is over all the same. */
bool teams_has_ended(const struct slot_reader *slot, struct team_end end, uint32_t node);

/* Where the thread really is, if its open node is this one. */
uint32_t teams_skip_ended(const struct slot_reader *slot, struct team_end end, uint32_t node);
