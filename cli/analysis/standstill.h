/* Who waits for whom at one moment, and who can therefore never go on. */
#pragma once

#include "cli/profile/numbers.h"
#include "cli/profile/profile.h"

/* A wait that is younger says nothing: the threads were not all looked at in the same instant. */
#define STANDSTILL_MIN_NS (500 * NS_PER_MS)

/* The ranks that some calls wait for. */
struct awaited {
    number_list ranks; /* In order. It is empty if they are not known, or all are there. */
    bool needs_all;    /* Or else one of them may be enough. */
};

enum outlook {
    OUTLOOK_UNKNOWN,
    OUTLOOK_FREE,
    OUTLOOK_DEADLOCKED, /* It is in a cycle of waiting ranks, or waits for one. */
};

struct standstill {
    const struct profile *profile;
    const position_list *positions;
    ARRAY(struct awaited) sets;
    uint32_t *set_of;       /* By position; PROFILE_NONE for one that does not wait. */
    enum outlook *outlooks; /* By position. */
};

void standstill_init(struct standstill *standstill, const struct profile *profile,
                     const position_list *positions);
void standstill_finish(struct standstill *standstill);

static inline bool position_is_in_mpi(const struct profile *profile,
                                      const struct position *position)
{
    return profile_path_is_mpi(profile, position->origin.path) && position->inside_ns > 0;
}
