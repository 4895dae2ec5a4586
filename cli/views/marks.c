/* The marks view: calls of perfd_mark, in order of time. */
#include "cli/views/grouping.h"

static const struct column columns[] = {
    {"time_s", COLUMN_MOMENT, 0},
    {"rank", COLUMN_ID, 0},
    {"thread", COLUMN_ID, 0},
    {"text", COLUMN_PROSE, 0},
};

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    /* Every row has its rank and thread anyway. */
    unsigned splits = query->options & (BY_HOST | BY_REGION);
    struct grouping grouping;

    grouping_init(&grouping, profile, query);
    split_add_columns(splits, table);
    table_add_columns(table, columns, LENGTH(columns));
    array_for_each(mark, &profile->marks) {
        const struct origin *origin = &mark->origin;
        struct split split = grouping_split(&grouping, origin, origin->path);

        if (!grouping_selects(&grouping, origin) ||
            (query->options & SELECT_WINDOW && !window_contains(&query->window, mark->time_ns)))
            continue;
        split_add_cells(&grouping, splits, &split, table);
        table_add(table, cell_seconds(mark->time_ns),
                  cell_id(profile_process_of(profile, origin->thread)->rank),
                  cell_id(profile->threads.items[origin->thread].number),
                  {.known = true, .text = mark->text});
    }
    table_sort(table, (size_t)table_find_column(table, "time_s"));
    grouping_finish(&grouping);
}

const struct view marks_view = {
    .name = "marks",
    .description = "calls of perfd_mark, in order of time",
    .options = SPLIT_AND_SELECT & ~BY_TIME,
    .fill = fill,
};
