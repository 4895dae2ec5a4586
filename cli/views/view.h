/* A view turns a profile into a table. A new one is a file, and a line in the list in view.c. */
#pragma once

#include "cli/profile/profile.h"
#include "cli/render/render.h"
#include "cli/views/query.h"

enum analysis_need {
    ANALYSES_NOTHING,
    ANALYSES_CLOCKS,   /* Only their alignment, which the others include. */
    ANALYSES_IF_SMALL, /* The waits, up to VIEW_ANALYSED_EVENTS_MAX. */
    ANALYSES_WAITS,
    ANALYSES_CRITICAL_PATH,
};

#define VIEW_ANALYSED_EVENTS_MAX 10000000

struct view {
    const char *name;
    const char *description;
    unsigned options;         /* Those that it honours. */
    const char *own_time;     /* With GROUP_NAMES: the column that adds up to a group's time. */
    const char *source;       /* Whose limits and losses it tells of; or null. */
    const char *when_empty;   /* Why a recording may have no row, and how to get some; or null. */
    bool has_stacks;          /* Text shows its rows as blocks of frames, unless they are split. */
    enum replay_need replays; /* For a window. */
    enum analysis_need analyses;
    /* A view has one of these two. One that is composed can be neither sorted nor limited. */
    void (*fill)(const struct profile *profile, const struct query *query, struct table *table);
    void (*compose)(const struct profile *profile, const struct query *query,
                    struct document *document);
    /* May be null. Returns a sentence that stands before the table, allocated, or null. */
    char *(*explain)(const struct profile *profile);
    /* May be null. Takes the place of `source` in a view that has several. */
    void (*note_sources)(const struct profile *profile, text_list *notes);
};

/* Ended by null. The first is the default. */
extern const struct view *const views[];

/* These are also parts of the summary. */
extern const struct view job_view, sources_view, processes_view, ranks_view, hotspots_view,
    regions_view, mpi_view, messages_view, stacks_view, findings_view, waits_view, efficiency_view,
    gpu_view, io_view;

/*
 * Makes the document, which borrows from the profile. A query with a window replaces the profile's
 * measures. It fails if the query names a column that the view lacks, or makes too many rows.
 */
int view_run(const struct view *view, struct profile *profile, const struct query *query,
             struct document *document, struct error *error);

/* Prints the few lines with which a job ends. `path` is how the user can name the recording. */
void brief_print(const struct profile *profile, const char *path, const char *remedy, FILE *stream);
