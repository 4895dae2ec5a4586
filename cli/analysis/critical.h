/*
 * The critical path: the chain of work, with no waiting in it, from the job's start to its end.
 * It is found backward, so everything is logged first, to a temporary file if there is much of it.
 */
#pragma once

#include "cli/analysis/analysis.h"
#include "cli/analysis/history.h"

struct critical;

struct critical *critical_create(void);
void critical_destroy(struct critical *critical);

void critical_add_work(struct critical *critical, uint32_t thread, const struct episode *episode);
/* A call that ended at `end_ns` waited for another thread until `cause_ns`. */
void critical_add_wait(struct critical *critical, uint32_t thread, uint64_t end_ns, uint32_t cause,
                       uint64_t cause_ns);

/* Adds up the path's time within the window, by rank and place. */
int critical_trace(struct critical *critical, const struct profile *profile,
                   const struct window *window, rank_time_list *times, struct error *error);
