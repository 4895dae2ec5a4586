/* A table with typed columns: what a view makes, and a format draws. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared/util/array.h"
#include "shared/util/text.h"

enum column_type {
    COLUMN_TEXT,
    COLUMN_PROSE, /* Text that is not shortened. It goes last. */
    COLUMN_FILE,  /* A file's path, of which text shows the last part. */
    COLUMN_RANKS, /* Text such as "0-2,5", which programs get as an array of numbers. */
    COLUMN_PATH,
    COLUMN_BOOLEAN,
    COLUMN_ID, /* An integer that names something, such as a rank. */
    COLUMN_COUNT,
    COLUMN_BYTES,
    COLUMN_MOMENT, /* Seconds from the job's start. */
    COLUMN_SECONDS,
    COLUMN_NUMBER,
    COLUMN_FRACTION,
    COLUMN_BAR, /* A fraction, which text also draws. */
};

enum column_flag {
    COLUMN_DETAIL = 1,    /* Text leaves it out when the screen is too narrow. */
    COLUMN_SPARE = 2,     /* The same, once the details are gone. */
    COLUMN_RARE = 4,      /* Text leaves it out when it is 0 in every row. */
    COLUMN_DATA_ONLY = 8, /* Text always leaves it out. */
    COLUMN_WEIGHT = 16,   /* A cut keeps the rows where it is largest, and not the first ones. */
    COLUMN_DISTINCT = 32, /* Where text would cut two paths alike, it shows where they differ. */
};

struct column {
    const char *name;
    enum column_type type;
    unsigned flags;
};

/* A name and, through its parents, those before it. The empty path is null. */
struct table_path {
    const struct table_path *parent;
    const char *name;
    uint32_t depth;
    bool start_up; /* A path on one line begins below it. */
    bool label;    /* It is shown in text, but is not part of the path. */
};

/* All zeros is null. */
struct cell {
    bool known;
    bool estimated;
    union {
        int64_t integer; /* COLUMN_BOOLEAN to COLUMN_BYTES. */
        double number;   /* COLUMN_MOMENT and later. */
        const char *text;
        const struct table_path *path;
    };
};

/* All zeros is an empty one. It borrows its strings, except those from table_keep. */
struct table {
    ARRAY(struct column) columns;
    ARRAY(struct cell) cells; /* Row by row. */
    bool nested;              /* Rows are in the order of a tree, so text indents their paths. */
    text_list texts;
    ARRAY(struct table_path *) paths; /* Blocks that it frees. */
};

void table_finish(struct table *table);
void table_add_columns(struct table *table, const struct column *columns, size_t count);
void table_add_cells(struct table *table, const struct cell *cells, size_t count);

/* Appends cells. A row is complete when it has one for each column. */
#define table_add(table, ...)                                     \
    do {                                                          \
        const struct cell added_cells[] = {__VA_ARGS__};          \
        table_add_cells(table, added_cells, LENGTH(added_cells)); \
    } while (0)

/* Takes over an allocated string, and returns its cell. */
struct cell table_keep(struct table *table, char *text);

size_t table_row_count(const struct table *table);
const struct cell *table_row(const struct table *table, size_t row);

/* Returns the column's index, or -1. */
int table_find_column(const struct table *table, const char *name);

/* Returns null for a column that the table does not have. */
struct cell table_get(const struct table *table, size_t row, const char *column);

/* Copies the rows that `keeps` accepts, or all if it is null. The copy borrows their strings. */
struct table table_copy(const struct table *table, bool (*keeps)(const struct table *, size_t row));

/* Amounts go from large to small, and all else from small to large. Nulls come last. */
void table_sort(struct table *table, size_t column);

/* Returns, allocated and in order, the indexes of the `count` rows that a cut keeps. */
size_t *table_choose_rows(const struct table *table, size_t count);
void table_limit(struct table *table, size_t count);

/* Returns a path's names from the root, without labels, allocated and ended by null. */
const char **table_path_names(const struct table_path *path);

#define CELL_NULL ((struct cell){0})

/* The empty text is null. */
static inline struct cell cell_text(const char *text)
{
    return (struct cell){.known = text && *text, .text = text};
}

static inline struct cell cell_path(const struct table_path *path)
{
    return (struct cell){.known = true, .path = path};
}

/* A negative id is null. */
static inline struct cell cell_id(int64_t id)
{
    return (struct cell){.known = id >= 0, .integer = id};
}

static inline struct cell cell_count(uint64_t count)
{
    return (struct cell){.known = true, .integer = (int64_t)MIN(count, (uint64_t)INT64_MAX)};
}

static inline struct cell cell_boolean(bool value)
{
    return cell_count(value);
}

/* What is not finite is null. */
static inline struct cell cell_number(double number)
{
    return (struct cell){.known = __builtin_isfinite(number), .number = number};
}

static inline struct cell cell_seconds(uint64_t time_ns)
{
    return cell_number((double)time_ns / (double)NS_PER_S);
}

static inline struct cell cell_if(bool known, struct cell cell)
{
    return known ? cell : CELL_NULL;
}

static inline struct cell cell_estimated_if(bool estimated, struct cell cell)
{
    cell.estimated = estimated;
    return cell;
}
