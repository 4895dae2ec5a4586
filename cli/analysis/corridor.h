/* Finds a clock's offset over time between the bounds that one link puts on it. */
#pragma once

#include "cli/profile/clock.h"

struct bound {
    double local_ns;
    double offset_ns;
};

typedef ARRAY(struct bound) bound_list;

struct corridor {
    bound_list floors;   /* The offset is at least this then. */
    bound_list ceilings; /* At most. */
    bound_list hints;    /* About. */
    double wall_ns;      /* What the wall clocks say at local time 0. */
    double wall_drift;
    double steady_drift; /* If it ran at the rate of the clock that it is set by. */
    bool wall_is_rough;  /* It is only an estimate from the launch. */
};

/*
 * Fills in the offset at each end of the clock's pieces. Returns how far the true one can be from
 * it, which is infinite unless there are both floors and ceilings.
 */
double corridor_fit(struct corridor *corridor, const struct clock *clock, double *offsets_ns);

void corridor_finish(struct corridor *corridor);
