/* Draws one table as aligned text that fits a screen. */
#include "cli/render/grid.h"

#include <inttypes.h>
#include <string.h>

#include "cli/render/lookalikes.h"
#include "cli/render/words.h"
#include "shared/util/memory.h"
#include "shared/util/number.h"

#define GAP 2
#define BAR_WIDTH 24
#define NAME_WIDTH_MAX 240
#define NAME_WIDTH_GOOD 40 /* Details give way before names get narrower. */
#define NAME_WIDTH_MIN 16
#define PROSE_WIDTH_MAX 1000
#define FILE_WIDTH_MAX 18
#define INDENT_MAX 32

/* A row, or an ancestor in a tree that has no row. */
struct line {
    const struct cell *cells; /* For an ancestor, those of the row below it. */
    const struct table_path *ancestor;
};

struct grid {
    const struct table *table;
    ARRAY(struct line) lines;
    size_t *widths; /* By column; 0 for one that is left out. */
    size_t *limits; /* By column: what its names are shortened to, which may leave them narrower. */
    int tree_column;
    size_t indent_step;
    size_t depth; /* The greatest in the tree. */
    size_t columns_dropped;
    ARRAY(struct spelled_path) distinct; /* By line: the cells of the COLUMN_DISTINCT one. */
};

static bool is_name(enum column_type type)
{
    return type == COLUMN_TEXT || type == COLUMN_FILE || type == COLUMN_RANKS ||
           type == COLUMN_PATH;
}

/* Deeper lines show their depth as a number. */
static size_t indent_max(size_t width)
{
    return MIN(INDENT_MAX, width / 2);
}

static char *spell_tree_node(const struct grid *grid, const struct table_path *path, size_t width)
{
    size_t indent = (path->depth - 1) * grid->indent_step;
    size_t most = indent_max(width);
    char *prefix = indent > most ? text_format("%*u ", (int)most, path->depth)
                                 : text_format("%*s", (int)indent, "");
    char *name = words_shorten(path->name, subtract_capped(width, strlen(prefix)));
    char *text = text_format("%s%s", prefix, name);

    free(prefix);
    free(name);
    return text;
}

static char *spell_bar(double fraction)
{
    char bar[BAR_WIDTH + 1] = {0};

    for (size_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = (double)i + 0.5 < fraction * BAR_WIDTH ? '#' : '.';
    return text_format("%s %6s", bar, words_percent(fraction).text);
}

static char *spell_cell(enum column_type type, const struct cell *cell, size_t width)
{
    const char *mark = cell->estimated ? "~" : "";

    switch (type) {
    case COLUMN_TEXT:
    case COLUMN_RANKS:
        return words_shorten(cell->text, width);
    case COLUMN_PROSE:
        return words_clip(cell->text, PROSE_WIDTH_MAX);
    case COLUMN_FILE:
        return words_shorten(basename(cell->text), MIN(width, FILE_WIDTH_MAX));
    case COLUMN_PATH:
        return cell->path ? words_path(cell->path, width) : text_copy("-");
    case COLUMN_BOOLEAN:
        return text_copy(cell->integer ? "yes" : "no");
    case COLUMN_ID:
        return text_format("%" PRId64, cell->integer);
    case COLUMN_COUNT:
        return text_copy(words_count((uint64_t)cell->integer).text);
    case COLUMN_BYTES:
        return text_copy(words_bytes((uint64_t)cell->integer).text);
    case COLUMN_MOMENT:
        return text_format("%.6f", cell->number);
    case COLUMN_SECONDS:
        return text_format("%s%s", mark, words_seconds(cell->number).text);
    case COLUMN_FRACTION:
        return text_format("%s%s", mark, words_percent(cell->number).text);
    case COLUMN_BAR:
        return spell_bar(cell->number);
    default:
        return text_format("%s%s", mark, words_number(cell->number).text);
    }
}

static char *spell(const struct grid *grid, const struct line *line, size_t column, size_t width)
{
    const struct cell *cell = &line->cells[column];

    if ((int)column == grid->tree_column && cell->path)
        return spell_tree_node(grid, line->ancestor ? line->ancestor : cell->path, width);
    if (line->ancestor && (int)column > grid->tree_column)
        return text_copy("");
    return cell->known ? spell_cell(grid->table->columns.items[column].type, cell, width)
                       : text_copy("-");
}

/* Adds lines for the ancestors of a row's path that the lines above do not show. */
static void add_ancestors(struct grid *grid, const struct cell *cells,
                          const struct table_path *above)
{
    const struct table_path *path = cells[grid->tree_column].path;
    size_t first = grid->lines.count;

    for (path = path ? path->parent : NULL; path; path = path->parent) {
        while (above && above->depth > path->depth)
            above = above->parent;
        if (above == path)
            break;
        *array_push(&grid->lines) = (struct line){cells, path};
    }
    for (size_t last = grid->lines.count; first + 1 < last; first++) {
        struct line inner = grid->lines.items[first];

        grid->lines.items[first] = grid->lines.items[--last];
        grid->lines.items[last] = inner;
    }
}

static void choose_lines(struct grid *grid, size_t count)
{
    size_t *rows = table_choose_rows(grid->table, count);
    const struct table_path *above = NULL;

    for (size_t i = 0; i < count; i++) {
        const struct cell *cells = table_row(grid->table, rows[i]);

        if (grid->tree_column >= 0) {
            add_ancestors(grid, cells, above);
            above = cells[grid->tree_column].path;
            grid->depth = MAX(grid->depth, above ? above->depth : 0);
        }
        *array_push(&grid->lines) = (struct line){.cells = cells};
    }
    free(rows);
}

/* A column in which nothing is known gets no width. */
static void measure_column(struct grid *grid, size_t index)
{
    const struct column *column = &grid->table->columns.items[index];
    size_t width = strlen(column->name);
    bool any_known = false;

    if (column->flags & COLUMN_DATA_ONLY)
        return;
    array_for_each(line, &grid->lines) {
        char *text = spell(grid, line, index, NAME_WIDTH_MAX);

        /* Prose comes last and may wrap, so it takes no room from the others. */
        if (column->type != COLUMN_PROSE)
            width = MAX(width, words_width(text));
        any_known |= line->cells[index].known &&
                     (!(column->flags & COLUMN_RARE) || line->cells[index].integer != 0);
        free(text);
    }
    grid->widths[index] = any_known ? width : 0;
}

static size_t width_with_names_at(const struct grid *grid, size_t name_width)
{
    size_t total = 0;

    for (size_t i = 0; i < grid->table->columns.count; i++) {
        size_t width = grid->widths[i];

        if (width > 0)
            total += GAP +
                     (is_name(grid->table->columns.items[i].type) ? MIN(width, name_width) : width);
    }
    return subtract_capped(total, GAP);
}

static void drop_columns(struct grid *grid, enum column_flag flag, size_t room)
{
    size_t wanted = NAME_WIDTH_GOOD + MIN(grid->indent_step * grid->depth, INDENT_MAX) / 2;

    for (size_t i = grid->table->columns.count;
         i-- > 0 && width_with_names_at(grid, wanted) > room;) {
        if (grid->table->columns.items[i].flags & flag && grid->widths[i] > 0) {
            grid->widths[i] = 0;
            grid->columns_dropped++;
        }
    }
}

static void fit_columns(struct grid *grid, size_t room)
{
    const struct column *columns = grid->table->columns.items;
    size_t count = grid->table->columns.count;
    size_t name_width = NAME_WIDTH_MAX;

    drop_columns(grid, COLUMN_DETAIL, room);
    drop_columns(grid, COLUMN_SPARE, room);
    while (name_width > NAME_WIDTH_MIN && width_with_names_at(grid, name_width) > room)
        name_width--;
    for (size_t i = 0; i < count; i++) {
        if (is_name(columns[i].type))
            grid->widths[i] = MIN(grid->widths[i], name_width);
    }
}

static char *spell_to_fit(const struct grid *grid, const struct line *line, size_t column)
{
    size_t index = (size_t)(line - grid->lines.items);

    if (grid->table->columns.items[column].flags & COLUMN_DISTINCT && index < grid->distinct.count)
        return text_copy(grid->distinct.items[index].text);

    char *text = spell(grid, line, column, NAME_WIDTH_MAX);
    if (words_width(text) <= grid->limits[column])
        return text;
    free(text);
    return spell(grid, line, column, grid->limits[column]);
}

static void tell_paths_apart(struct grid *grid, size_t column)
{
    array_for_each(line, &grid->lines) {
        struct spelled_path path = {line->cells[column].path, spell_to_fit(grid, line, column)};

        array_append(&grid->distinct, path);
    }
    lookalikes_respell(grid->distinct.items, grid->distinct.count, grid->limits[column]);
}

static void tighten_column(struct grid *grid, size_t index)
{
    const struct column *column = &grid->table->columns.items[index];

    grid->limits[index] = grid->widths[index];
    if (grid->widths[index] == 0 || !is_name(column->type))
        return;
    if (column->flags & COLUMN_DISTINCT)
        tell_paths_apart(grid, index);
    grid->widths[index] = strlen(column->name);
    array_for_each(line, &grid->lines) {
        char *text = spell_to_fit(grid, line, index);

        grid->widths[index] = MAX(grid->widths[index], words_width(text));
        free(text);
    }
}

static void lay_out(struct grid *grid, size_t indent_step, size_t room)
{
    grid->indent_step = indent_step;
    grid->columns_dropped = 0;
    for (size_t i = 0; i < grid->table->columns.count; i++)
        measure_column(grid, i);
    fit_columns(grid, room);
}

/* Prints the names of the columns if `line` is null. No line ends in blanks. */
static void print_line(const struct grid *grid, const struct line *line, FILE *stream)
{
    size_t blanks = 0;

    for (size_t i = 0; i < grid->table->columns.count; i++) {
        const struct column *column = &grid->table->columns.items[i];
        size_t width = grid->widths[i];

        if (width == 0)
            continue;

        char *text = line ? spell_to_fit(grid, line, i) : text_copy(column->name);
        size_t padding = subtract_capped(width, words_width(text));
        bool on_left = column->type <= COLUMN_BOOLEAN || column->type == COLUMN_BAR;
        blanks += on_left ? 0 : padding;
        if (*text) {
            fprintf(stream, "%*s%s", (int)blanks, "", text);
            blanks = 0;
        }
        blanks += GAP + (on_left ? padding : 0);
        free(text);
    }
}

static void print_cut(const struct grid *grid, size_t shown, FILE *stream)
{
    size_t count = table_row_count(grid->table);
    bool by_weight = false;

    array_for_each(column, &grid->table->columns)
        by_weight |= column->flags & COLUMN_WEIGHT;
    if (shown < count)
        fprintf(stream, "Cut to the %s %zu of %s rows; --limit 0 shows all.\n",
                by_weight ? "largest" : "first", shown, words_count(count).text);
    if (grid->columns_dropped > 0)
        fprintf(stream, "%zu more column%s in --format csv or json.\n", grid->columns_dropped,
                words_plural(grid->columns_dropped));
}

void grid_print(const struct table *table, const struct screen *screen, const char *indent,
                bool says_cut, FILE *stream)
{
    size_t shown = MIN(table_row_count(table), screen->rows);
    size_t room = subtract_capped(screen->width, strlen(indent));
    struct grid grid = {.table = table, .tree_column = -1};

    if (shown == 0) {
        fprintf(stream, "%sNo rows.\n", indent);
        return;
    }
    grid.widths = memory_new(table->columns.count, sizeof(*grid.widths));
    grid.limits = memory_new(table->columns.count, sizeof(*grid.limits));
    for (size_t i = 0; i < table->columns.count && table->nested; i++) {
        if (table->columns.items[i].type == COLUMN_PATH)
            grid.tree_column = (int)i;
    }
    choose_lines(&grid, shown);
    lay_out(&grid, 2, room);
    if (grid.tree_column >= 0 && 2 * grid.depth > indent_max(grid.widths[grid.tree_column]) + 2)
        lay_out(&grid, 1, room);
    for (size_t i = 0; i < table->columns.count; i++)
        tighten_column(&grid, i);

    fprintf(stream, "%s%s", indent, screen->colour ? STYLE_FAINT : "");
    print_line(&grid, NULL, stream);
    fprintf(stream, "%s\n", screen->colour ? STYLE_PLAIN : "");
    array_for_each(line, &grid.lines) {
        fputs(indent, stream);
        print_line(&grid, line, stream);
        fputc('\n', stream);
    }
    if (says_cut)
        print_cut(&grid, shown, stream);
    array_for_each(path, &grid.distinct)
        free(path->text);
    array_finish(&grid.distinct);
    array_finish(&grid.lines);
    free(grid.widths);
    free(grid.limits);
}
