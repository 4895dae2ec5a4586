/* Draws a document as JSON. Rows are written one by one, a line each, so size costs no memory. */
#include "cli/render/json.h"

#include <string.h>

#include "cli/render/render.h"
#include "shared/util/memory.h"
#include "shared/util/quantity.h"

#define SCHEMA_VERSION 1
#define DELETE 0x7f
#define DELETE_ESCAPED "\\u007F"

static json_t *make_string(const char *text)
{
    json_t *string = json_string(text);

    if (!string) {
        char *valid = text_escape(text, TEXT_UTF8);

        string = json_string(valid);
        free(valid);
    }
    return memory_check(string);
}

static json_t *make_path(const struct table_path *path)
{
    json_t *array = memory_check(json_array());
    const char **names = table_path_names(path);

    for (const char **name = names; *name; name++)
        json_array_append_new(array, make_string(*name));
    free((void *)names);
    return array;
}

static json_t *make_ranks(const char *text)
{
    json_t *array = memory_check(json_array());
    rank_list ranks = {0};
    struct error error;

    rank_list_parse(text, &ranks, &error);
    array_for_each(range, &ranks) {
        for (int64_t rank = range->first; rank <= range->last; rank++)
            json_array_append_new(array, json_integer(rank));
    }
    array_finish(&ranks);
    return array;
}

json_t *json_make_cell(enum column_type type, const struct cell *cell)
{
    if (!cell->known)
        return json_null();
    switch (type) {
    case COLUMN_TEXT:
    case COLUMN_PROSE:
    case COLUMN_FILE:
        return make_string(cell->text);
    case COLUMN_RANKS:
        return make_ranks(cell->text);
    case COLUMN_PATH:
        return make_path(cell->path);
    case COLUMN_BOOLEAN:
        return json_boolean(cell->integer);
    case COLUMN_ID:
    case COLUMN_COUNT:
    case COLUMN_BYTES:
        return json_integer(cell->integer);
    default:
        return json_real(cell->number);
    }
}

/* Jansson leaves this one control character as it is. Frees `text`. */
static char *escape_deletes(char *text)
{
    char *escaped = memory_resize(NULL, strlen(text) + 1, strlen(DELETE_ESCAPED));
    char *end = escaped;

    for (const char *next = text; *next; next++) {
        if (*next == DELETE)
            end = stpcpy(end, DELETE_ESCAPED);
        else
            *end++ = *next;
    }
    *end = '\0';
    free(text);
    return escaped;
}

/* Frees the value. */
static char *spell(json_t *value)
{
    char *text = memory_check(json_dumps(value, JSON_SPELLING));

    json_decref(value);
    return strchr(text, DELETE) ? escape_deletes(text) : text;
}

char *json_spell_cell(enum column_type type, const struct cell *cell)
{
    return spell(json_make_cell(type, cell));
}

static void print_value(const char *before, json_t *value, FILE *stream)
{
    char *text = spell(value);

    fputs(before, stream);
    fputs(text, stream);
    free(text);
}

static void print_rows(const struct table *table, FILE *stream)
{
    fputc('[', stream);
    for (size_t row = 0; row < table_row_count(table); row++) {
        json_t *object = memory_check(json_object());
        const struct cell *cell = table_row(table, row);

        array_for_each(column, &table->columns)
            json_object_set_new_nocheck(object, column->name, json_make_cell(column->type, cell++));
        print_value(row ? ",\n  " : "\n  ", object, stream);
    }
    fputc(']', stream);
}

static void print_sections(const struct document *document, FILE *stream)
{
    const char *separator = "\n ";

    fputc('{', stream);
    array_for_each(section, &document->sections) {
        if (section->audience == FOR_PEOPLE)
            continue;
        print_value(separator, make_string(section->name), stream);
        fputs(": ", stream);
        print_rows(&section->table, stream);
        separator = ",\n ";
    }
    fputc('}', stream);
}

static void render(const struct document *document, const struct screen *screen UNUSED,
                   FILE *stream)
{
    json_t *notes = memory_check(json_array());

    array_for_each(alert, &document->alerts)
        json_array_append_new(notes, make_string(*alert));
    array_for_each(note, &document->notes)
        json_array_append_new(notes, make_string(*note));

    print_value("{\"schema_version\": ", json_integer(SCHEMA_VERSION), stream);
    print_value(", \"recording\": ", make_string(document->recording), stream);
    print_value(", \"complete\": ", json_boolean(document->complete), stream);
    print_value(", \"timeline_coverage\": ", json_real(document->timeline_coverage), stream);
    if (document->analysis.count > 0) {
        json_t *counts = memory_check(json_object());

        array_for_each(counted, &document->analysis)
            json_object_set_new(counts, counted->name,
                                json_integer(cell_count(counted->count).integer));
        print_value(",\n \"analysis\": ", counts, stream);
    }
    print_value(",\n \"notes\": ", notes, stream);
    print_value(",\n \"view\": ", make_string(document->view), stream);
    if (document->composite) {
        fputs(", \"views\": ", stream);
        print_sections(document, stream);
    } else {
        fputs(", \"rows\": ", stream);
        print_rows(&document->sections.items[0].table, stream);
    }
    fputs("}\n", stream);
}

const struct format json_output = {.name = "json", .render = render};
