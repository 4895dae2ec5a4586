/*
 * What the agent's core offers modules whose regions need not nest. Like those of agent/module.h,
 * these symbols are private to one build of perfd, keep errno, and may be called from any thread.
 * A name is from perfd_region_id().
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A region that ends on its own thread, in any order. */
void perfd_module_range_enter(uint32_t name);
void perfd_module_range_leave(uint32_t name);

/*
 * Starts this thread's span of that name. While it runs, more starts are counted and add no time.
 * Returns a ticket, with which any thread can stop it; or 0 if nothing is being recorded.
 */
uint64_t perfd_module_span_start(uint32_t name);
/* Returns false, and changes nothing, if the span does not run. */
bool perfd_module_span_stop(uint64_t ticket);

/* Null for anything but a region's id. */
const char *perfd_module_region_text(uint32_t name);

void perfd_module_name_thread(int32_t tid, const char *text);
