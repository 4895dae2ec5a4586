/* The counters view: the values that the program gave to its counters, and those read over time. */
#include "cli/profile/measures.h"
#include "cli/profile/series.h"
#include "cli/views/grouping.h"

/* A row's subject is a name, and above it where its values come from. */
enum row_kind {
    ROW_GIVEN,
    ROW_LEVEL,
    ROW_AMOUNT,
};

struct row {
    struct counter given;
    struct series_sum read;
    const char *source;
    bool estimated;
};

struct counters {
    struct grouping grouping;
    ARRAY(struct row) rows;
};

static const struct column columns[] = {
    {"name", COLUMN_TEXT, 0},
    {"unit", COLUMN_TEXT, 0},
    {"total", COLUMN_NUMBER, 0},
    {"min", COLUMN_NUMBER, 0},
    {"mean", COLUMN_NUMBER, 0},
    {"max", COLUMN_NUMBER, 0},
    {"per_second", COLUMN_NUMBER, COLUMN_SPARE},
    {"count", COLUMN_COUNT, COLUMN_DETAIL},
    {"source", COLUMN_TEXT, COLUMN_DETAIL},
    {"estimated", COLUMN_BOOLEAN, COLUMN_DATA_ONLY},
};

static struct cell cell_of(const struct row *row, double number)
{
    return cell_estimated_if(row->estimated, cell_number(number));
}

static void add_cells(const void *context, const struct group *group, size_t index,
                      struct table *table)
{
    const struct counters *counters = context;
    const struct name *name = &counters->grouping.profile->names.items[(uint32_t)group->subject];
    const struct row *row = &counters->rows.items[index];
    const struct counter *given = &row->given;
    const struct series_sum *read = &row->read;

    table_add(table, cell_text(name->text), cell_text(name->unit));
    if (group->subject >> 32 == ROW_LEVEL)
        table_add(table, CELL_NULL, cell_of(row, read->min), cell_of(row, series_sum_mean(read)),
                  cell_of(row, read->max), CELL_NULL, cell_count(read->count));
    else if (group->subject >> 32 == ROW_AMOUNT)
        table_add(table, cell_of(row, read->sum), CELL_NULL, CELL_NULL, CELL_NULL,
                  cell_of(row, series_sum_per_second(read)), cell_count(read->count));
    else
        table_add(table, cell_if(given->added, cell_number(given->sum)), cell_number(given->min),
                  cell_number(given->sum / (double)given->count), cell_number(given->max),
                  CELL_NULL, cell_count(given->count));
    table_add(table, cell_text(row->source), cell_boolean(row->estimated));
}

static struct row *find_row(struct counters *counters, struct split split, enum row_kind kind,
                            uint32_t name)
{
    size_t index = grouping_find(&counters->grouping, split, (uint64_t)kind << 32 | name);

    return array_at(&counters->rows, index);
}

static void add_given(struct counters *counters, const struct counter *counter)
{
    struct grouping *grouping = &counters->grouping;

    if (counter->count == 0 || !grouping_selects(grouping, &counter->origin))
        return;

    struct split split = grouping_split(grouping, &counter->origin, counter->origin.path);
    struct row *row = find_row(counters, split, ROW_GIVEN, counter->name);
    counter_add(&row->given, counter);
    row->source = "regions";
}

/* A series lies in no region, and the node's belongs to no rank. */
static bool selects_series(const struct grouping *grouping, const struct series *series)
{
    const struct profile *profile = grouping->profile;

    if (grouping->query->options & SELECT_REGION)
        return false;
    if (series->process == PROFILE_NONE)
        return !(grouping->query->options & SELECT_RANK);

    const struct process *process = &profile->processes.items[series->process];
    /* A shell's level would only pull down the minimum and the mean of the program that it runs. */
    if (series->is_level && process->wrapper && series->process != profile->main_process)
        return false;
    return !profile_is_launcher(profile, process) &&
           query_selects_rank(grouping->query, process->rank);
}

static struct split split_series(const struct grouping *grouping, const struct series *series,
                                 uint32_t interval)
{
    const struct profile *profile = grouping->profile;
    unsigned options = grouping->query->options;
    struct split split = SPLIT_NONE;

    if (options & BY_HOST)
        split.host = (int32_t)profile->files.items[series->file].host;
    if (options & BY_RANK && series->process != PROFILE_NONE)
        split.rank = profile->processes.items[series->process].rank;
    if (options & BY_THREAD && series->thread != PROFILE_NONE)
        split.thread = profile->threads.items[series->thread].number;
    if (options & BY_TIME)
        split.interval = (int32_t)interval;
    return split;
}

static void add_read(struct counters *counters, const struct series_sum *sum)
{
    const struct grouping *grouping = &counters->grouping;
    const struct series *series = &grouping->profile->series.items[sum->series];

    if (!selects_series(grouping, series))
        return;

    struct row *row = find_row(counters, split_series(grouping, series, sum->interval),
                               series->is_level ? ROW_LEVEL : ROW_AMOUNT, series->name);
    series_sum_add(&row->read, sum);
    row->source = series->source;
    row->estimated |= series->estimated;
}

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    static const struct row_layout layout = {columns, LENGTH(columns), false, add_cells};
    struct counters counters = {0};

    grouping_init(&counters.grouping, profile, query);
    array_for_each(counter, &profile->measures.counters)
        add_given(&counters, counter);
    array_for_each(sum, &profile->measures.series)
        add_read(&counters, sum);
    grouping_write(&counters.grouping, &layout, &counters, table);
    grouping_finish(&counters.grouping);
    array_finish(&counters.rows);
}

const struct view counters_view = {
    .name = "counters",
    .description = "counters of the program, the node and plugins",
    .options = SPLIT_AND_SELECT,
    .replays = REPLAYS_COUNTERS,
    .fill = fill,
};
