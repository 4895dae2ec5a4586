/* The critical-path view: the work that sets the job's length. */
#include "cli/views/paths.h"

static const struct column columns[] = {
    {"rank", COLUMN_ID, 0},
    {"path", COLUMN_PATH, 0},
    {"duration_s", COLUMN_SECONDS, 0},
    {"fraction", COLUMN_FRACTION, 0},
};

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    const struct analysis *analysis = query->analysis;
    const struct table_path *paths = paths_for_table(profile, &analysis->places, table);
    bool *selected = paths_select(profile, &analysis->places, query);
    double length_ns = 0;

    array_for_each(part, &analysis->critical_path)
        length_ns += (double)part->time_ns;
    table_add_columns(table, columns, LENGTH(columns));
    array_for_each(part, &analysis->critical_path) {
        if (query_selects_rank(query, part->rank) && selected[part->place])
            table_add(table, cell_id(part->rank),
                      cell_if(part->place, paths_cell(paths, part->place)),
                      cell_seconds(part->time_ns), cell_number((double)part->time_ns / length_ns));
    }
    free(selected);
}

const struct view critical_path_view = {
    .name = "critical-path",
    .description = "the chain of work, across ranks, that sets the job's length",
    .options = BY_RANK | SELECT_RANK | SELECT_REGION | SELECT_WINDOW,
    .when_empty = "The timeline has no MPI calls; --view hotspots shows where the time went.",
    .analyses = ANALYSES_CRITICAL_PATH,
    .fill = fill,
};
