/* Groups of names: those of --group, and MPI, OpenMP, CUDA and I/O. */
#pragma once

#include "cli/views/view.h"

/* Returns null for a name that is in none. */
const char *groups_find(const struct query *query, const struct name *name);

/*
 * Adds up a column of times by the column "group". The result has the columns "group" and "sum",
 * and the largest first.
 */
struct table groups_sum(const struct table *table, const char *column);

/* Says how much of the own time each group has. */
void groups_note(const struct table *table, const char *own_time, text_list *notes);
