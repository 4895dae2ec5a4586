/* What the user asks of a view. */
#pragma once

#include "cli/analysis/analysis.h"
#include "cli/render/table.h"
#include "shared/util/quantity.h"

enum query_option {
    BY_HOST = 1 << 0,
    BY_RANK = 1 << 1,
    BY_PROCESS = 1 << 2,
    BY_THREAD = 1 << 3,
    BY_REGION = 1 << 4,
    BY_TIME = 1 << 5,
    BY_ANY = (1 << 6) - 1,
    SELECT_RANK = 1 << 6,
    SELECT_REGION = 1 << 7,
    SELECT_WINDOW = 1 << 8,
    SPLIT_AND_SELECT = (1 << 9) - 1,
    GROUP_NAMES = 1 << 9,
    OUTSIDE_MPI = 1 << 10,    /* For the summary, which has no SELECT_REGION. */
    FOLD_LIBRARIES = 1 << 11, /* What is inlined from a library's header counts as its caller. */
};

/* One --group NAME=GLOB. */
struct name_group {
    char *name;
    const char *glob;
};

/* All zeros asks for everything, summed over the job. */
struct query {
    unsigned options;
    rank_list ranks;
    const char *region;   /* A glob, with SELECT_REGION. */
    struct window window; /* With SELECT_WINDOW or BY_TIME. */
    ARRAY(struct name_group) groups;
    const char *sort;                /* A column, or null. */
    size_t limit;                    /* 0 for none. */
    const struct analysis *analysis; /* If null, view_run() makes one for a view that wants it. */
};

void query_finish(struct query *query);

/* A name also matches itself, so that "operator[]" needs no escapes. */
bool query_glob_matches(const char *glob, const char *name);

bool query_selects_rank(const struct query *query, int32_t rank);

/* Adds a sentence for each part of the query that matches nothing in the profile. */
void query_note_misses(const struct query *query, const struct profile *profile, text_list *notes);
