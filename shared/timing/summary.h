/* Timers across ranks and threads. Ranks may have different ones. */
#pragma once

#include "shared/timing/sheet.h"

/* All zeros is an empty one. */
struct timing_summary {
    ARRAY(struct summary_row) rows; /* In order of first sight. */
    struct map indexes;             /* From a name to its row plus 1. */
};

/* Among equal times the earlier one counts, so ranks are to be added in order, in both ways. */
void timing_summary_add(struct timing_summary *summary, const struct timing_sheet *sheet,
                        const struct timing_options *options, int rank);
/* Returns false, after adding the rows that were whole, if the bytes are no packed summary. */
bool timing_summary_add_packed(struct timing_summary *summary, const char *bytes, size_t size);

/* Returns it allocated, for another rank of the same job. */
char *timing_summary_pack(const struct timing_summary *summary,
                          const struct timing_options *options, size_t *size);

/* Writes what GPTLpr_summary does. */
void timing_summary_print(const struct timing_summary *summary,
                          const struct timing_options *options, FILE *stream);
void timing_summary_finish(struct timing_summary *summary);
