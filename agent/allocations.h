/* What the agent's core offers the heap module. All of these keep errno. */
#pragma once

#include "agent/segment.h"

/*
 * Returns the segment, if it has room for the heap's totals. With `resumes_path`, the thread of a
 * forked child takes up the calls that were open in its parent.
 */
const struct segment *perfd_module_heap_start(bool resumes_path);

/* Returns the thread's open path, as struct heap_place has it. It sets nothing up. */
uint32_t perfd_module_heap_path(void);

/* Returns the NAME_FUNCTION of an address. */
uint32_t perfd_module_heap_name(uintptr_t address);
