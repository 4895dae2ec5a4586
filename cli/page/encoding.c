/* Rows are arrays. Names and call paths are listed once, and cells hold their indexes. */
#include "cli/page/encoding.h"

#include <jansson.h>
#include <string.h>

#include "cli/page/reduction.h"
#include "cli/page/script.h"
#include "cli/render/json.h"
#include "shared/util/memory.h"

#define SIZE_MAX_BYTES 3500000
/* While the data is too large, tables get half as many rows, at most so many times. */
#define HALVINGS_MAX 8

struct encoder {
    unsigned halvings;
    json_t *names;
    json_t *paths; /* Each is [parent or -1, name, is it a label]. */
    struct map name_numbers;
    struct map path_numbers; /* By address. Both maps hold an index plus one. */
};

static const char *const type_names[] = {
    [COLUMN_TEXT] = "text",
    [COLUMN_PROSE] = "prose",
    [COLUMN_FILE] = "file",
    [COLUMN_RANKS] = "ranks",
    [COLUMN_PATH] = "path",
    [COLUMN_BOOLEAN] = "boolean",
    [COLUMN_ID] = "id",
    [COLUMN_COUNT] = "count",
    [COLUMN_BYTES] = "bytes",
    [COLUMN_MOMENT] = "moment",
    [COLUMN_SECONDS] = "seconds",
    [COLUMN_NUMBER] = "number",
    [COLUMN_FRACTION] = "fraction",
    [COLUMN_BAR] = "fraction",
};

static json_t *make_text(const char *text)
{
    struct cell cell = cell_text(text);

    return json_make_cell(COLUMN_TEXT, &cell);
}

static json_int_t name_index(struct encoder *encoder, const char *name)
{
    union map_value *number = map_put(&encoder->name_numbers, name, strlen(name) + 1);

    if (!number->number) {
        json_array_append_new(encoder->names, *name ? make_text(name) : json_string(""));
        number->number = json_array_size(encoder->names);
    }
    return (json_int_t)number->number - 1;
}

static json_int_t known_path_index(const struct encoder *encoder, const struct table_path *path)
{
    uintptr_t key = (uintptr_t)path;

    return (json_int_t)map_get(&encoder->path_numbers, &key, sizeof(key)).number - 1;
}

/* A parent is listed before its children. */
static json_int_t path_index(struct encoder *encoder, const struct table_path *path)
{
    ARRAY(const struct table_path *) unlisted = {0};

    for (; path && known_path_index(encoder, path) < 0; path = path->parent)
        array_append(&unlisted, path);

    json_int_t index = known_path_index(encoder, path);
    while (unlisted.count > 0) {
        const struct table_path *step = unlisted.items[--unlisted.count];
        uintptr_t key = (uintptr_t)step;

        json_array_append_new(
            encoder->paths,
            json_pack("[IIi]", index, name_index(encoder, step->name), (int)step->label));
        index = (json_int_t)json_array_size(encoder->paths) - 1;
        map_put(&encoder->path_numbers, &key, sizeof(key))->number = (uint64_t)index + 1;
    }
    array_finish(&unlisted);
    return index;
}

static json_t *make_cell(struct encoder *encoder, enum column_type type, const struct cell *cell)
{
    if (cell->known && type == COLUMN_PATH)
        return json_integer(path_index(encoder, cell->path));
    if (cell->known && type < COLUMN_PATH)
        return json_integer(name_index(encoder, cell->text));
    return json_make_cell(type, cell);
}

static json_t *make_columns(const struct table *table)
{
    json_t *columns = json_array();

    array_for_each(column, &table->columns) {
        const char *shown = column->flags & (COLUMN_DATA_ONLY | COLUMN_DETAIL) ? "on_request"
                            : column->flags & COLUMN_RARE                      ? "if_used"
                                                                               : "always";

        json_array_append_new(columns, json_pack("{ss ss ss}", "name", column->name, "type",
                                                 type_names[column->type], "shown", shown));
    }
    return columns;
}

/* "estimated" lists the cells that are, as [row, column]. */
static json_t *make_table(struct encoder *encoder, const struct table *table)
{
    json_t *rows = json_array();
    json_t *estimated = json_array();

    for (size_t row = 0; row < table_row_count(table); row++) {
        const struct cell *cells = table_row(table, row);
        json_t *values = json_array();

        for (size_t i = 0; i < table->columns.count; i++) {
            json_array_append_new(values,
                                  make_cell(encoder, table->columns.items[i].type, &cells[i]));
            if (cells[i].estimated)
                json_array_append_new(estimated, json_pack("[ii]", (int)row, (int)i));
        }
        json_array_append_new(rows, values);
    }
    return memory_check(json_pack("{so so so}", "columns", make_columns(table), "rows", rows,
                                  "estimated", estimated));
}

static json_t *make_sentences(const text_list *sentences, size_t first, size_t end)
{
    json_t *array = json_array();

    for (size_t i = first; i < MIN(end, sentences->count); i++)
        json_array_append_new(array, make_text(sentences->items[i]));
    return array;
}

static json_t *make_all(const text_list *sentences)
{
    return make_sentences(sentences, 0, SIZE_MAX);
}

static void add_matrix(struct encoder *encoder, const struct table *messages, json_t *part)
{
    struct table blocks = {0};
    json_int_t step = reduction_to_blocks(messages, &blocks);
    json_t *matrix = make_table(encoder, &blocks);

    json_object_set_new(matrix, "step", json_integer(step));
    json_object_set_new(part, "matrix", matrix);
    table_finish(&blocks);
}

static json_t *make_part(struct encoder *encoder, const struct page_part *part)
{
    const struct document *document = &part->document;
    const struct section *section = &document->sections.items[0];
    struct reduced reduced = reduction_cut(part->view, &section->table, encoder->halvings);
    json_t *object = make_table(encoder, &reduced.table);

    json_object_update_new(
        object,
        json_pack("{ss ss sb sb sI ss? so so so}", "name", part->view->name, "description",
                  part->view->description, "is_split", (part->options & BY_ANY) != 0, "is_tree",
                  section->table.nested, "row_count", (json_int_t)table_row_count(&section->table),
                  "cut", reduced.how, "alerts", make_all(&document->alerts), "remarks",
                  make_all(&section->remarks), "notes", make_all(&document->notes)));
    if (part->view == &messages_view)
        add_matrix(encoder, &section->table, object);
    reduced_finish(&reduced);
    return object;
}

/* Returns the allocated JSON. */
static char *spell_report(const struct page_contents *contents, unsigned halvings)
{
    const struct document *lead = page_contents_lead(contents);
    struct encoder encoder = {.halvings = halvings, .names = json_array(), .paths = json_array()};
    json_t *parts = json_array();

    array_for_each(part, &contents->parts)
        json_array_append_new(parts, make_part(&encoder, part));
    map_finish(&encoder.name_numbers);
    map_finish(&encoder.path_numbers);

    /* clang-format off */
    json_t *report = memory_check(json_pack("{ss so sb sb sb so so so so so so so}",
        "version", PERFD_VERSION,
        "recording", make_text(lead->recording),
        "is_whole", contents->is_whole,
        "selects_ranks", (contents->query->options & SELECT_RANK) != 0,
        "selects_window", (contents->query->options & SELECT_WINDOW) != 0,
        "headings", make_all(&lead->headings),
        "alerts", make_all(&lead->alerts),
        "warnings", make_sentences(&lead->notes, 0, lead->warning_count),
        "notes", make_sentences(&lead->notes, lead->warning_count, SIZE_MAX),
        "names", encoder.names,
        "paths", encoder.paths,
        "views", parts));
    /* clang-format on */
    return script_spell(report, JSON_SPELLING);
}

void page_encode(const struct page_contents *contents, FILE *stream)
{
    char *text = spell_report(contents, 0);

    for (unsigned halvings = 1; halvings <= HALVINGS_MAX && strlen(text) > SIZE_MAX_BYTES;
         halvings++) {
        free(text);
        text = spell_report(contents, halvings);
    }
    fputs(text, stream);
    free(text);
}
