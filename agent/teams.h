/*
 * What the agent's core offers the OpenMP module. Like those of agent/module.h, these symbols are
 * private to one build of perfd, keep errno, and may be called from any thread.
 */
#pragma once

#include "shared/segment/openmp.h"

/* Returns a name for perfd_module_range_enter(), or NAME_NULL if nothing is being recorded. */
uint32_t perfd_module_openmp_name(enum openmp_construct construct, uintptr_t address);

/* It changes whenever an address may have got a new meaning. */
uint64_t perfd_module_era(void);

/*
 * A worker is about to start on a region. Closes the calls of its last one, and returns where this
 * one's end is to be written; or null. That memory stays mapped after the thread has ended.
 */
struct openmp_end *perfd_module_join_team(void);

/* Says that the region of these workers ends now. Some may be null. */
void perfd_module_end_team(struct openmp_end *const *workers, uint32_t count);
