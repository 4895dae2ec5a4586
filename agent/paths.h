/* A thread's tree of call paths. */
#pragma once

#include "agent/thread.h"

void paths_init(struct thread *thread);

/*
 * Finds or adds the node for a call. Past the cap on depth or paths, that is the name's node under
 * TALLY_NO_PATH, and when none of those is left, TALLY_OTHER.
 */
uint32_t paths_child(struct thread *thread, uint32_t parent, uint32_t name);

static inline bool paths_is_by_name(const struct thread *thread, uint32_t node)
{
    return thread->nodes[node].parent == TALLY_NO_PATH;
}
