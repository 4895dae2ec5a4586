/* The counters view: the values that the program gave to its counters. */
#include "cli/profile/measures.h"
#include "cli/views/grouping.h"

struct counters {
    struct grouping grouping;
    ARRAY(struct counter) rows;
};

static const struct column columns[] = {
    {"name", COLUMN_TEXT, 0},    {"unit", COLUMN_TEXT, 0},
    {"total", COLUMN_NUMBER, 0}, {"min", COLUMN_NUMBER, 0},
    {"mean", COLUMN_NUMBER, 0},  {"max", COLUMN_NUMBER, 0},
    {"count", COLUMN_COUNT, 0},  {"estimated", COLUMN_BOOLEAN, COLUMN_DATA_ONLY},
};

static void add_cells(const void *context, const struct group *group, size_t index,
                      struct table *table)
{
    const struct counters *counters = context;
    const struct name *name = &counters->grouping.profile->names.items[group->subject];
    const struct counter *sum = &counters->rows.items[index];

    /* The program's own counters are never thinned, so none is estimated. */
    table_add(table, cell_text(name->text), cell_text(name->unit),
              cell_if(sum->added, cell_number(sum->sum)), cell_number(sum->min),
              cell_number(sum->sum / (double)sum->count), cell_number(sum->max),
              cell_count(sum->count), cell_boolean(false));
}

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    static const struct row_layout layout = {columns, LENGTH(columns), false, add_cells};
    struct counters counters = {0};
    struct grouping *grouping = &counters.grouping;

    grouping_init(grouping, profile, query);
    array_for_each(counter, &profile->measures.counters) {
        if (counter->count == 0 || !grouping_selects(grouping, &counter->origin))
            continue;

        struct split split = grouping_split(grouping, &counter->origin, counter->origin.path);
        size_t index = grouping_find(grouping, split, counter->name);
        counter_add(array_at(&counters.rows, index), counter);
    }
    grouping_write(grouping, &layout, &counters, table);
    grouping_finish(grouping);
    array_finish(&counters.rows);
}

const struct view counters_view = {
    .name = "counters",
    .description = "values given to perfd_counter_set and perfd_counter_add",
    .options = SPLIT_AND_SELECT,
    .replays = REPLAYS_EVENTS,
    .fill = fill,
};
