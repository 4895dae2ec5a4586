/* The threads of a running parallel region, so that the first can tell the others of its end. */
#pragma once

#include "agent/openmp/core.h"

#define TEAM_BITS 9

/* For the thread that starts a region. Returns 0, which the others accept, if none is free. */
uint32_t team_take(void);
void team_give_back(uint32_t team);

/*
 * For a worker, before it enters the region. Returns whether it will be told of the end, and so may
 * leave its calls open at the closing barrier.
 */
bool team_join(uint32_t team, uint32_t number);

/* For the first thread, after the closing barrier. */
void team_end(uint32_t team, uint32_t size);
