/* Draws a document as CSV: its one table, or else every cell of its tables as a line. */
#include <string.h>

#include "cli/render/json.h"
#include "cli/render/render.h"

static void print_field(const char *text, bool guarded, FILE *stream)
{
    bool quoted = strpbrk(text, ",\";") != NULL;

    if (quoted)
        fputc('"', stream);
    if (guarded)
        fputc('\'', stream);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    if (quoted)
        fputc('"', stream);
}

static void print_cell(enum column_type type, const struct cell *cell, FILE *stream)
{
    if (!cell->known)
        return;

    bool is_text = type == COLUMN_TEXT || type == COLUMN_PROSE || type == COLUMN_FILE;
    char *text = is_text ? text_escape(cell->text, TEXT_PRINTABLE) : json_spell_cell(type, cell);
    /* A spreadsheet would run such text as a formula. */
    bool formula = is_text && strspn(text + strspn(text, " "), "=+-@") > 0;

    print_field(text, formula, stream);
    free(text);
}

static void print_table(const struct table *table, FILE *stream)
{
    size_t count = table->columns.count;

    for (size_t i = 0; i < count; i++)
        fprintf(stream, "%s%c", table->columns.items[i].name, i + 1 < count ? ',' : '\n');
    for (size_t row = 0; row < table_row_count(table); row++) {
        for (size_t i = 0; i < count; i++) {
            print_cell(table->columns.items[i].type, &table_row(table, row)[i], stream);
            fputc(i + 1 < count ? ',' : '\n', stream);
        }
    }
}

static void print_cells(const struct section *section, FILE *stream)
{
    for (size_t row = 0; row < table_row_count(&section->table); row++) {
        const struct cell *cell = table_row(&section->table, row);

        array_for_each(column, &section->table.columns) {
            fprintf(stream, "%s,%zu,%s,", section->name, row, column->name);
            print_cell(column->type, cell++, stream);
            fputc('\n', stream);
        }
    }
}

static void render(const struct document *document, const struct screen *screen UNUSED,
                   FILE *stream)
{
    if (!document->composite) {
        print_table(&document->sections.items[0].table, stream);
        return;
    }
    fputs("view,row,column,value\n", stream);
    array_for_each(section, &document->sections) {
        if (section->audience != FOR_PEOPLE)
            print_cells(section, stream);
    }
}

const struct format csv_output = {.name = "csv", .render = render};
