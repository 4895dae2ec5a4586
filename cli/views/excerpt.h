/* The part of a view that the summary's screen shows. */
#pragma once

#include "cli/views/view.h"

struct excerpt {
    const char *title;
    const char *columns[10]; /* "share" is computed. */
    const char *measure;     /* What the rows are sorted by, and "share" is a share of. */
    size_t rows;
};

/* Adds a section that has the columns, and no rows yet. */
struct section *excerpt_start(struct document *document, const struct profile *profile,
                              const struct excerpt *excerpt, const struct table *source);
void excerpt_add_row(struct section *section, const struct table *source, size_t row, double share);

/*
 * Shows the first rows of a table, and finishes it. Shares are of `whole`, if that is not 0.
 * Returns null if it has no rows.
 */
struct section *excerpt_add(struct document *document, const struct profile *profile,
                            const struct excerpt *excerpt, struct table source, double whole);
