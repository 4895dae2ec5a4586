/* What the summary and the brief both say about a job. The strings are allocated. */
#pragma once

#include "cli/views/view.h"

/* "2 ranks on node7, 2.31 s wall, 4.40 s CPU". */
char *overview_size(const struct profile *profile);

/* Returns the sum of a column of times or numbers, or of counts or bytes. */
double overview_sum(const struct table *table, const char *column);
uint64_t overview_count(const struct table *table, const char *column);

/* From the ranks view: a sentence on how evenly they work, or null if that is not known. */
char *overview_balance(const struct table *ranks);
