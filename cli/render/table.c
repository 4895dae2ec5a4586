/* A table with typed columns. */
#include "cli/render/table.h"

#include <string.h>

#include "shared/util/memory.h"
#include "shared/util/number.h"

void table_finish(struct table *table)
{
    array_finish(&table->columns);
    array_finish(&table->cells);
    text_list_finish(&table->texts);
    array_for_each(block, &table->paths)
        free(*block);
    array_finish(&table->paths);
}

void table_add_columns(struct table *table, const struct column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        array_append(&table->columns, columns[i]);
}

void table_add_cells(struct table *table, const struct cell *cells, size_t count)
{
    size_t start = table->cells.count;

    memcpy(array_resize(&table->cells, start + count) + start, cells, count * sizeof(*cells));
}

struct cell table_keep(struct table *table, char *text)
{
    array_append(&table->texts, text);
    return cell_text(text);
}

size_t table_row_count(const struct table *table)
{
    return table->columns.count ? table->cells.count / table->columns.count : 0;
}

const struct cell *table_row(const struct table *table, size_t row)
{
    return &table->cells.items[row * table->columns.count];
}

int table_find_column(const struct table *table, const char *name)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        if (strcmp(table->columns.items[i].name, name) == 0)
            return (int)i;
    }
    return -1;
}

struct cell table_get(const struct table *table, size_t row, const char *column)
{
    int index = table_find_column(table, column);

    return index < 0 ? CELL_NULL : table_row(table, row)[index];
}

struct table table_copy(const struct table *table, bool (*keeps)(const struct table *, size_t row))
{
    struct table copy = {0};

    table_add_columns(&copy, table->columns.items, table->columns.count);
    for (size_t row = 0; row < table_row_count(table); row++) {
        if (!keeps || keeps(table, row))
            table_add_cells(&copy, table_row(table, row), table->columns.count);
    }
    return copy;
}

const char **table_path_names(const struct table_path *path)
{
    size_t count = 0;

    for (const struct table_path *step = path; step; step = step->parent)
        count += !step->label;

    const char **names = memory_new(count + 1, sizeof(*names));
    for (const struct table_path *step = path; step; step = step->parent) {
        if (!step->label)
            names[--count] = step->name;
    }
    return names;
}

static int compare_paths(const struct table_path *a, const struct table_path *b)
{
    int order = COMPARE(a ? a->depth : 0, b ? b->depth : 0);

    if (!a || !b)
        return order;
    while (a->depth > b->depth)
        a = a->parent;
    while (b->depth > a->depth)
        b = b->parent;
    for (; a != b; a = a->parent, b = b->parent) {
        int names = strcmp(a->name, b->name);

        order = names ? names : order;
    }
    return order;
}

static int compare_cells(enum column_type type, const struct cell *a, const struct cell *b)
{
    if (!a->known || !b->known)
        return COMPARE(b->known, a->known);
    switch (type) {
    case COLUMN_TEXT:
    case COLUMN_PROSE:
    case COLUMN_FILE:
    case COLUMN_RANKS:
        return strverscmp(a->text, b->text);
    case COLUMN_PATH:
        return compare_paths(a->path, b->path);
    case COLUMN_ID:
        return COMPARE(a->integer, b->integer);
    case COLUMN_BOOLEAN:
    case COLUMN_COUNT:
    case COLUMN_BYTES:
        return COMPARE(b->integer, a->integer);
    case COLUMN_MOMENT:
        return COMPARE(a->number, b->number);
    default:
        return COMPARE(b->number, a->number);
    }
}

struct sort_key {
    const struct table *table;
    size_t column;
};

static int compare_indexes(const void *left, const void *right)
{
    return COMPARE(*(const size_t *)left, *(const size_t *)right);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct sort_key *key = context;
    int order = compare_cells(key->table->columns.items[key->column].type,
                              &table_row(key->table, *(const size_t *)left)[key->column],
                              &table_row(key->table, *(const size_t *)right)[key->column]);

    return order ? order : compare_indexes(left, right);
}

static size_t *list_rows(const struct table *table)
{
    size_t *rows = memory_new(table_row_count(table), sizeof(*rows));

    for (size_t i = 0; i < table_row_count(table); i++)
        rows[i] = i;
    return rows;
}

static void sort_rows(const struct table *table, size_t *rows, size_t column)
{
    qsort_r(rows, table_row_count(table), sizeof(*rows), compare_rows,
            &(struct sort_key){table, column});
}

/* Frees `rows`. */
static void keep_rows(struct table *table, size_t *rows, size_t count)
{
    struct table kept = {0};

    for (size_t i = 0; i < count; i++)
        table_add_cells(&kept, table_row(table, rows[i]), table->columns.count);
    array_finish(&table->cells);
    table->cells = kept.cells;
    free(rows);
}

void table_sort(struct table *table, size_t column)
{
    size_t *rows = list_rows(table);

    sort_rows(table, rows, column);
    keep_rows(table, rows, table_row_count(table));
    table->nested = false;
    array_for_each(other, &table->columns)
        other->flags &= ~(unsigned)COLUMN_WEIGHT;
    table->columns.items[column].flags &=
        ~(unsigned)(COLUMN_DETAIL | COLUMN_SPARE | COLUMN_DATA_ONLY);
}

size_t *table_choose_rows(const struct table *table, size_t count)
{
    size_t *rows = list_rows(table);

    for (size_t i = 0; i < table->columns.count && count < table_row_count(table); i++) {
        if (table->columns.items[i].flags & COLUMN_WEIGHT) {
            sort_rows(table, rows, i);
            qsort(rows, count, sizeof(*rows), compare_indexes);
            break;
        }
    }
    return rows;
}

void table_limit(struct table *table, size_t count)
{
    if (count < table_row_count(table))
        keep_rows(table, table_choose_rows(table, count), count);
}
