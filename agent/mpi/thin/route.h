/* Decides where each MPI call goes. The jumps in jumps.S are its only users. */
#pragma once

#include "agent/mpi/call_list.h"

extern void *_Atomic route_targets[JUMP_COUNT];

/* Returns the function that is to take a call with no target. Keeps errno. */
void *route_call(unsigned call, const void *caller);
