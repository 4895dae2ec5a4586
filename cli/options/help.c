/* The table of options, as --help shows it. */
#include <string.h>

#include "cli/options/table.h"

#define TEXT_COLUMN 30
#define LINE_WIDTH 80

/* Goes on from `column`, and returns the column that it reached. */
static int print_word(FILE *stream, int column, const char *word)
{
    if (column + 1 + (int)strlen(word) > LINE_WIDTH) {
        fputc('\n', stream);
        column = 0;
    }
    return column + fprintf(stream, "%*s%s", MAX(TEXT_COLUMN - column, 1), "", word);
}

static void print_option(FILE *stream, const struct option_type *type)
{
    text_list words = {0};
    int column = type->letter ? fprintf(stream, "  -%c, ", type->letter) : fprintf(stream, "  ");

    column += fprintf(stream, "--%s", type->name);
    if (type->argument)
        column += fprintf(stream, " %s", type->argument);

    text_split(&words, type->help, ' ');
    if (type->argument && type->initial)
        array_append(&words, text_format("(default: %s)", type->initial));
    array_for_each(word, &words)
        column = print_word(stream, column, *word);
    fputc('\n', stream);
    text_list_finish(&words);
}

void options_print_help(FILE *stream, enum options_verb verb)
{
    for (const struct option_type *type = option_types; type->name; type++) {
        if (type->help && option_is_of(type, verb))
            print_option(stream, type);
    }
    if (verb == OPTIONS_OF_SEND || verb == OPTIONS_OF_COLLECT)
        return;
    for (enum source_id id = 0; id < SOURCE_COUNT; id++)
        fprintf(stream, "%s%s", id ? ", " : "\nSources: ", source_name(id));
    fputs("\n\nEach option is also a variable (PERFD_RING_SIZE=4M) and a line of the config\n"
          "file (ring-size = 4M). Flags come first, then variables, then the file.\n",
          stream);
}
