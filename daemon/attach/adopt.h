/* Takes in processes that are running already. */
#pragma once

#include "daemon/recorder.h"

/* Lists them and all their descendants, parents first. */
void adopt_list_trees(const number_list *roots, number_list *pids);

/* Adds them and all their descendants, and starts every source on them. */
void adopt_trees(struct recorder *recorder, const number_list *roots);

/* After that: fails if a required source does not work, or there is nothing to record with. */
int adopt_check_sources(struct recorder *recorder, uint32_t required, struct error *error);

/* Has it threads or children that the recorder does not know of? */
bool adopt_has_missed_tasks(const struct process *process);

/* For a process whose totals reach back to its start: so do its rows, and the recording. */
void adopt_backdate(struct process *process);
