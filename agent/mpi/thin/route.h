/* Decides where each MPI call goes. Only ask.S calls it. The injected layer has its own. */
#pragma once

#include "agent/mpi/call_list.h"

extern void *_Atomic route_targets[JUMP_COUNT];

/* Returns the function that is to take a call with no target. Keeps errno. */
void *route_call(unsigned call, const void *caller);
