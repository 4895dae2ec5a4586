/* The views that a page shows, whole. They are cut to size when they are encoded. */
#pragma once

#include "cli/views/view.h"

struct page_part {
    const struct view *view;
    unsigned options; /* Of the query that made it. */
    struct document document;
};

/* All zeros is an empty one. It borrows from the profile. */
struct page_contents {
    struct document summary; /* Empty in a page of one view. */
    ARRAY(struct page_part) parts;
    const struct query *query;
    bool is_whole;  /* It is the whole report. */
    char *timeline; /* As JSON. Only the whole report has one. */
};

/*
 * The summary stands for the whole report, where a window applies to the timeline alone. Any other
 * view gives a page of its own table. It shows its progress, and fails as view_run() does.
 */
int page_contents_init(struct page_contents *contents, const struct view *view,
                       struct profile *profile, const struct query *query, struct error *error);
void page_contents_finish(struct page_contents *contents);

/* The document whose headings, alerts and notes are the page's own. */
const struct document *page_contents_lead(const struct page_contents *contents);
