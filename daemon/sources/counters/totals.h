/* Where the counts from inside a thread meet those from outside it. */
#pragma once

#include "daemon/job/tasks.h"

/* Finds or adds the row for a path's own share of a counter that is read. It counts as changed. */
Perfd__V1__CounterTotal *counter_total_row(struct recorder *recorder, uint32_t thread,
                                           uint32_t path, uint32_t site);

/* The thread's agent has been credited with this much more, which must not be credited again. */
void counters_note_inside(struct thread *thread, uint32_t site, double amount);
