/* What detours.S has and uses. */
#pragma once

#include "agent/mpi/call_list.h"

#define DETOUR_BYTES 64

#ifndef __ASSEMBLER__
#include <stdint.h>

extern char detours[CALL_COUNT][DETOUR_BYTES];

/* A detour jumps to its target while these two are equal, and else where route_call() says. */
extern const _Atomic uint64_t *detours_switch;
extern _Atomic uint64_t detours_followed;
extern void *_Atomic detours_targets[CALL_COUNT];
#endif
