/* How the tables of a large job are made to fit a page. */
#pragma once

#include "cli/views/view.h"

struct reduced {
    struct table table; /* It borrows from the whole one. */
    char *how; /* Which rows it has, such as "those with the largest bytes"; null if all. */
};

/* Keeps as many rows as that view may have, halved so many times. */
struct reduced reduction_cut(const struct view *view, const struct table *table, unsigned halvings);
void reduced_finish(struct reduced *reduced);

/*
 * Sums the messages view over square blocks of ranks, each named by its first sender and receiver.
 * Returns how many ranks a block's side has.
 */
int64_t reduction_to_blocks(const struct table *messages, struct table *blocks);
