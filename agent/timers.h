/*
 * What the agent's core offers libgptl: spans that their own thread keeps, and so need no lock.
 *
 * A program loads the libgptl that it was linked with, and the core of whichever perfd-run starts
 * it. So what is declared here may only be added to, and the fields that tally_span_begin() and
 * tally_span_end() use must stay where they are. A core with another layout gives out no spans.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/attributes.h"
#include "shared/segment/tally.h"

/* Where a timer lay on its thread's path the last time. The caller sets the first two. */
struct timer_trail {
    struct tally_span *span; /* It may lie in the caller's own memory. */
    uint32_t name;           /* From perfd_region_id(), or 0 for a timer that stays off the path. */
    uint16_t parent;
    uint16_t node;
    const void *thread;
};

/*
 * Begins the span and puts it on the path; ends it and takes it off, in any order. Both return 0,
 * so that the caller can jump to them.
 */
int perfd_timers_start(struct timer_trail *trail);
int perfd_timers_stop(const struct timer_trail *trail);
uint64_t perfd_timers_read_ticks(void);

bool perfd_timers_are_paused(void);

/* Both return null if there is no room, or nothing is recorded. A span needs a region's id. */
struct tally_span *perfd_timers_add_span(uint32_t segment_version, uint32_t name, uint32_t *index);
struct tally_timer_sum *perfd_timers_add_sum(void);

/* Adds a row to the job view. */
void perfd_timers_fact(const char *key, const char *value);

/* The MPI wrappers call these around each call. A name is the function's, such as "MPI_Send". */
struct mpi_observer {
    void (*synchronize)(const char *name, uintptr_t communicator);
    void (*begin)(const char *name);
    void (*end)(const char *name, uint64_t bytes);
};

/* Null, until libgptl sets it for good. */
extern const struct mpi_observer *perfd_timers_mpi_observer;

/* For the core alone. */
AGENT_HIDDEN void timers_forget_parent(void);
