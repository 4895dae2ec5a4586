/* An exporter writes a recording in another tool's format. */
#pragma once

#include <stdio.h>

#include "cli/render/progress.h"
#include "cli/views/query.h"

struct export
{
    struct profile *profile;
    const struct query *query; /* Its ranks and its window. */
    const char *path;          /* Null for standard output. */
    struct progress progress;
    text_list notes; /* What the user is to be told. */
};

enum export_shape {
    EXPORT_TEXT_FILE,
    EXPORT_BINARY_FILE, /* Which no terminal is sent. */
    EXPORT_FOLDER,      /* Which always has a path. */
};

struct exporter {
    const char *name;
    const char *description;
    enum export_shape shape;
    unsigned options;   /* Of SELECT_RANK and SELECT_WINDOW, those that it honours. */
    const char *source; /* Whose limits and losses the user is told of. */
    bool is_timeline;   /* It has points in time, so the hosts' clocks are aligned first. */
    int (*write)(struct export *export, struct error *error);
};

extern const struct exporter perfetto_exporter, otf2_exporter, pprof_exporter, folded_exporter,
    gptl_exporter;
extern const struct exporter *const exporters[]; /* It ends with null. */

/* Makes the folder that is the export's path, unless it is there. */
int export_make_folder(const struct export *export, struct error *error);

/* What messages call a path. Here and below, a null one is standard output. */
const char *export_spell_path(const char *path);

/* Says that the path cannot be written, and why. */
int export_fail(const char *path, const char *cause, struct error *error);

/* Returns null on failure. */
FILE *export_open(const char *path, struct error *error);
/* Fails if any write has. */
int export_close(FILE *stream, const char *path, struct error *error);
