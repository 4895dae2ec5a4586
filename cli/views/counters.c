/* The counters view: what was counted, what the program gave, and what was read over time. */
#include <math.h>
#include <string.h>

#include "cli/profile/measures.h"
#include "cli/profile/series.h"
#include "cli/views/derived.h"
#include "cli/views/grouping.h"

/* A row's subject is a name, and above it where its values come from. */
enum row_kind {
    ROW_COUNTED, /* By --counters, or by a plugin in each region. */
    ROW_DERIVED, /* In place of a name, it has an index into derived_metrics. */
    ROW_GIVEN,
    ROW_LEVEL,
    ROW_AMOUNT,
};

struct row {
    struct counter given;
    struct series_sum read;
    double value;      /* If it is counted or derived. */
    const char *event; /* If it is counted by --counters. */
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

static void add_derived_cells(const struct derived_metric *metric, const struct row *row,
                              struct table *table)
{
    table_add(table, cell_text(metric->name), cell_text(metric->unit), CELL_NULL, CELL_NULL,
              cell_of(row, row->value), CELL_NULL, CELL_NULL, CELL_NULL, cell_text("derived"),
              cell_boolean(row->estimated));
}

/* The series gives the time, though the total may have more than the series has seen. */
static struct cell counted_per_second(const struct row *row)
{
    const struct series_sum *read = &row->read;

    if (!read->known)
        return CELL_NULL;
    return cell_of(row, read->sum > 0 ? series_sum_per_second(read) * row->value / read->sum
                                      : series_sum_per_second(read));
}

static void add_cells(const void *context, const struct group *group, size_t index,
                      struct table *table)
{
    const struct counters *counters = context;
    const struct row *row = &counters->rows.items[index];

    if (group->subject >> 32 == ROW_DERIVED)
        return add_derived_cells(&derived_metrics[(uint32_t)group->subject], row, table);

    const struct name *name = &counters->grouping.profile->names.items[(uint32_t)group->subject];
    const struct counter *given = &row->given;
    const struct series_sum *read = &row->read;

    table_add(table, cell_text(name->text), cell_text(name->unit));
    if (group->subject >> 32 == ROW_COUNTED)
        table_add(table,
                  cell_of(row, row->estimated && row->event ? round(row->value) : row->value),
                  CELL_NULL, CELL_NULL, CELL_NULL, counted_per_second(row), CELL_NULL);
    else if (group->subject >> 32 == ROW_LEVEL)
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

static struct row *find_counted_row(struct counters *counters, struct split split, uint32_t name)
{
    const struct profile *profile = counters->grouping.profile;
    struct row *row = find_row(counters, split, ROW_COUNTED, name);

    if (!row->source) {
        row->event = derived_find_event(profile, profile->names.items[name].text);
        row->source = row->event ? "counters" : "plugin";
    }
    return row;
}

static void add_counted(struct counters *counters, const struct counter *counter)
{
    struct grouping *grouping = &counters->grouping;
    const struct profile *profile = grouping->profile;

    if (!grouping_selects(grouping, &counter->origin) ||
        profile_is_launcher(profile, profile_process_of(profile, counter->origin.thread)))
        return;

    struct split split = grouping_split(grouping, &counter->origin, counter->origin.path);
    struct row *row = find_counted_row(counters, split, counter->name);
    row->value += counter->sum;
    row->estimated |= counter->estimated;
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
    if (options & BY_PROCESS)
        split.process = (int32_t)series->process;
    if (options & BY_THREAD && series->thread != PROFILE_NONE)
        split.thread = profile->threads.items[series->thread].number;
    if (options & BY_TIME)
        split.interval = (int32_t)interval;
    return split;
}

/* Its events are in the totals by path too, except after a replay, which has only the series. */
static void add_counted_series(struct counters *counters, const struct series *series,
                               const struct series_sum *sum)
{
    unsigned options = counters->grouping.query->options;
    bool is_replayed = options & (SELECT_WINDOW | BY_TIME);

    if (!is_replayed && (options & BY_REGION || series->thread == PROFILE_NONE))
        return;

    struct split split = split_series(&counters->grouping, series, sum->interval);
    struct row *row = find_counted_row(counters, split, series->name);
    series_sum_add(&row->read, sum);
    if (is_replayed) {
        row->value += sum->sum;
        row->estimated |= series->estimated;
    }
}

static void add_read(struct counters *counters, const struct series_sum *sum)
{
    const struct grouping *grouping = &counters->grouping;
    const struct series *series = &grouping->profile->series.items[sum->series];

    if (!selects_series(grouping, series))
        return;
    if (strcmp(series->source, "counters") == 0)
        return add_counted_series(counters, series, sum);

    struct row *row = find_row(counters, split_series(grouping, series, sum->interval),
                               series->is_level ? ROW_LEVEL : ROW_AMOUNT, series->name);
    series_sum_add(&row->read, sum);
    row->source = series->source;
    row->estimated |= series->estimated;
}

typedef ARRAY(size_t) row_indexes;

/* Returns a copy of the row that counts one of these events; it has no event if there is none. */
static struct row find_input(const struct counters *counters, const row_indexes *inputs,
                             const char *events)
{
    array_for_each(index, inputs) {
        if (derived_lists_event(events, counters->rows.items[*index].event))
            return counters->rows.items[*index];
    }
    return (struct row){0};
}

static void derive_split(struct counters *counters, const row_indexes *inputs)
{
    struct split split = counters->grouping.groups.items[inputs->items[0]].split;
    const char *last_name = "";

    for (uint32_t i = 0; derived_metrics[i].name; i++) {
        struct row above = find_input(counters, inputs, derived_metrics[i].numerator);
        struct row below = find_input(counters, inputs, derived_metrics[i].denominator);

        if (!above.event || !below.event || strcmp(derived_metrics[i].name, last_name) == 0)
            continue;
        last_name = derived_metrics[i].name;
        *find_row(counters, split, ROW_DERIVED, i) = (struct row){
            .value = below.value > 0 ? above.value / below.value : NAN,
            .estimated = above.estimated || below.estimated,
        };
    }
}

static void derive(struct counters *counters)
{
    ARRAY(row_indexes) splits = {0};

    for (size_t i = 0; i < counters->rows.count; i++) {
        if (counters->rows.items[i].event) {
            row_indexes *inputs = array_at(&splits, counters->grouping.groups.items[i].split_id);

            array_append(inputs, i);
        }
    }
    array_for_each(inputs, &splits) {
        if (inputs->count)
            derive_split(counters, inputs);
        array_finish(inputs);
    }
    array_finish(&splits);
}

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    static const struct row_layout layout = {columns, LENGTH(columns), false, add_cells};
    struct counters counters = {0};

    grouping_init(&counters.grouping, profile, query);
    array_for_each(counter, &profile->measures.counters)
        (counter->read ? add_counted : add_given)(&counters, counter);
    array_for_each(sum, &profile->measures.series)
        add_read(&counters, sum);
    derive(&counters);
    grouping_write(&counters.grouping, &layout, &counters, table);
    grouping_finish(&counters.grouping);
    array_finish(&counters.rows);
}

const struct view counters_view = {
    .name = "counters",
    .description = "counters of the processor, the program, the node and plugins",
    .options = SPLIT_AND_SELECT,
    .replays = REPLAYS_COUNTERS,
    .fill = fill,
};
