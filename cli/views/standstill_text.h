/* A standstill, in one sentence. */
#pragma once

#include "cli/analysis/standstill.h"

struct standstill_story {
    char *text; /* Allocated; null if nobody has waited for long. */
    bool is_deadlock;
    int32_t rank; /* The one that the most are waiting for, or -1. */
    uint64_t waited_ns;
};

struct standstill_story standstill_tell(const struct profile *profile,
                                        const position_list *positions);

/* "exchange (app.c:12)", allocated; or null if it is not known who made the open MPI call. */
char *standstill_spell_call_site(const struct profile *profile, const struct position *position);
