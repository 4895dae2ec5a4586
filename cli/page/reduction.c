/* Cuts long tables, and sums large matrices. */
#include "cli/page/reduction.h"

#define TABLE_ROWS_MAX 1024
#define RANK_ROWS_MAX 4096
#define TREE_ROWS_MAX 8192
#define BLOCKS_PER_SIDE_MAX 128

/* Keeps both extremes, and even steps between them, so that the spread looks as it is. */
static void thin_ranks(struct reduced *reduced, size_t count)
{
    struct table *table = &reduced->table;
    const char *measure = table_get(table, 0, "compute_s").known ? "compute_s" : "cpu_s";
    size_t last = table_row_count(table) - 1;
    struct table kept = {0};

    table_add_columns(&kept, table->columns.items, table->columns.count);
    table_sort(table, (size_t)table_find_column(table, measure));
    for (size_t i = 0; i < count; i++)
        table_add_cells(&kept, table_row(table, i * last / (count - 1)), table->columns.count);
    table_sort(&kept, (size_t)table_find_column(&kept, "rank"));
    table_finish(table);
    *table = kept;
    reduced->how =
        text_format("the ranks with the most and the least %s, and even steps between", measure);
}

static char *describe_limit(const struct table *table)
{
    array_for_each(column, &table->columns) {
        if (column->flags & COLUMN_WEIGHT)
            return text_format("those with the largest %s", column->name);
    }
    return text_copy("the first ones");
}

struct reduced reduction_cut(const struct view *view, const struct table *table, unsigned halvings)
{
    bool has_ranks = table_find_column(table, "rank") >= 0;
    size_t most = table->nested ? TREE_ROWS_MAX : has_ranks ? RANK_ROWS_MAX : TABLE_ROWS_MAX;
    size_t count = most >> halvings;
    struct reduced reduced = {.table = table_copy(table, NULL)};

    if (table_row_count(table) <= count)
        return reduced;
    if (view == &ranks_view) {
        thin_ranks(&reduced, count);
        return reduced;
    }
    if (view == &sources_view) {
        /* By the alphabet, "on" is the last state. */
        table_sort(&reduced.table, (size_t)table_find_column(table, "state"));
        reduced.how = text_copy("first those that were not on");
    } else {
        reduced.how = describe_limit(table);
    }
    table_limit(&reduced.table, count);
    return reduced;
}

void reduced_finish(struct reduced *reduced)
{
    table_finish(&reduced->table);
    free(reduced->how);
}

enum {
    SENDER,
    RECEIVER,
    MESSAGES,
    BYTES,
    PAIR_COLUMNS
};

static const struct column block_columns[PAIR_COLUMNS] = {
    [SENDER] = {"sender", COLUMN_ID, 0},
    [RECEIVER] = {"receiver", COLUMN_ID, 0},
    [MESSAGES] = {"messages", COLUMN_COUNT, 0},
    [BYTES] = {"bytes", COLUMN_BYTES, 0},
};

static void add_to_count(struct cell *sum, struct cell part)
{
    *sum = cell_count((uint64_t)sum->integer + (uint64_t)part.integer);
}

int64_t reduction_to_blocks(const struct table *messages, struct table *blocks)
{
    /* The columns of a split come before these. */
    size_t first = (size_t)table_find_column(messages, block_columns[SENDER].name);
    struct map numbers = {0};
    int64_t step = 1;

    for (size_t row = 0; row < table_row_count(messages); row++) {
        const struct cell *pair = table_row(messages, row) + first;

        while (MAX(pair[SENDER].integer, pair[RECEIVER].integer) / step >= BLOCKS_PER_SIDE_MAX)
            step *= 2;
    }
    table_add_columns(blocks, block_columns, PAIR_COLUMNS);
    for (size_t row = 0; row < table_row_count(messages); row++) {
        const struct cell *pair = table_row(messages, row) + first;
        const int64_t key[] = {pair[SENDER].integer / step, pair[RECEIVER].integer / step};

        if (!pair[SENDER].known || !pair[RECEIVER].known)
            continue;

        union map_value *number = map_put(&numbers, key, sizeof(key));
        if (!number->number) {
            table_add(blocks, cell_id(key[0] * step), cell_id(key[1] * step), cell_count(0),
                      cell_count(0));
            number->number = table_row_count(blocks);
        }

        struct cell *block = &blocks->cells.items[(number->number - 1) * PAIR_COLUMNS];
        add_to_count(&block[MESSAGES], pair[MESSAGES]);
        add_to_count(&block[BYTES], pair[BYTES]);
    }
    map_finish(&numbers);
    return step;
}
