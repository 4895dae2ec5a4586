/* The waits view: who waited where, and for which code on which rank. */
#include "cli/views/paths.h"

static const struct column columns[] = {
    {"kind", COLUMN_TEXT, 0},      {"rank", COLUMN_ID, 0},       {"path", COLUMN_PATH, 0},
    {"wait_s", COLUMN_SECONDS, 0}, {"cause_rank", COLUMN_ID, 0}, {"cause_path", COLUMN_PATH, 0},
};

static const char *const kinds[] = {
    [WAIT_LATE_SENDER] = "late_sender",
    [WAIT_LATE_RECEIVER] = "late_receiver",
    [WAIT_COLLECTIVE] = "collective",
};

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    const struct table_path *paths = paths_for_table(profile, &query->analysis->places, table);
    bool *selected = paths_select(profile, &query->analysis->places, query);

    table_add_columns(table, columns, LENGTH(columns));
    array_for_each(wait, &query->analysis->waits) {
        if (query_selects_rank(query, wait->rank) && selected[wait->place])
            table_add(table, cell_text(kinds[wait->kind]), cell_id(wait->rank),
                      paths_cell(paths, wait->place), cell_seconds(wait->wait_ns),
                      cell_id(wait->cause_rank),
                      cell_if(wait->cause_place, paths_cell(paths, wait->cause_place)));
    }
    free(selected);
}

const struct view waits_view = {
    .name = "waits",
    .description = "where ranks waited, and the rank and code that they waited for",
    .options = BY_RANK | SELECT_RANK | SELECT_REGION | SELECT_WINDOW,
    .when_empty = "No rank was seen to wait for another.",
    .analyses = ANALYSES_WAITS,
    .fill = fill,
};
