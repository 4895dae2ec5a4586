/* The ranks that share a window or a file, as a communicator of their own for their collectives. */
#pragma once

#include <limits.h>

#include "agent/mpi/wrappers/call.h"

#define GROUP_EVERY_TARGET INT_MAX

enum group_kind {
    GROUP_WINDOW,
    GROUP_FILE,
    GROUP_KIND_COUNT,
};

/* After the collective call that made the handle. */
void group_create(struct call *call, enum group_kind kind, uint64_t key);

/* Makes the group the call's communicator, if the handle is known. `group_end` forgets it, too. */
void group_use(struct call *call, enum group_kind kind, uint64_t key);
void group_end(struct call *call, enum group_kind kind, uint64_t key);

/* Reports the window and the target of a call. The target may be GROUP_EVERY_TARGET. */
void group_aim(MPI_Win window, int target, bool is_exclusive);
