/* A view turns a profile into a table. A new one is a file, and a line in the list in view.c. */
#pragma once

#include "cli/profile/profile.h"
#include "cli/profile/replay.h"
#include "cli/render/render.h"
#include "shared/util/quantity.h"

/* What a query can ask of a view. */
enum query_option {
    BY_HOST = 1 << 0,
    BY_RANK = 1 << 1,
    BY_THREAD = 1 << 2,
    BY_REGION = 1 << 3,
    BY_TIME = 1 << 4,
    SELECT_RANK = 1 << 5,
    SELECT_REGION = 1 << 6,
    SELECT_WINDOW = 1 << 7,
    ANY_OPTION = (1 << 8) - 1,
};

/* All zeros asks for everything, summed over the job. */
struct query {
    unsigned options;
    rank_list ranks;
    const char *region;   /* A glob, with SELECT_REGION. */
    struct window window; /* With SELECT_WINDOW or BY_TIME. */
    const char *sort;     /* A column, or null. */
    size_t limit;         /* 0 for none. */
};

struct view {
    const char *name;
    const char *description;
    unsigned options; /* Those that it honours. */
    bool replays;     /* For a window, it needs the timeline. */
    /* A view has one of these two. One that is composed can be neither sorted nor limited. */
    void (*fill)(const struct profile *profile, const struct query *query, struct table *table);
    void (*compose)(const struct profile *profile, const struct query *query,
                    struct document *document);
};

/* Ended by null. The first is the default. */
extern const struct view *const views[];

/* These are also parts of the summary. */
extern const struct view job_view, sources_view, processes_view, ranks_view, hotspots_view,
    regions_view, mpi_view, messages_view, stacks_view;

/*
 * Makes the document, which borrows from the profile. A query with a window replaces the profile's
 * measures. It fails if the query names a column that the view lacks, or makes too many rows.
 */
int view_run(const struct view *view, struct profile *profile, const struct query *query,
             struct document *document, struct error *error);

/* Prints the few lines with which a job ends. `path` is how the user can name the recording. */
void brief_print(const struct profile *profile, const char *path, FILE *stream);
