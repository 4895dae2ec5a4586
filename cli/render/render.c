/* The list of formats, and what they share. */
#include "cli/render/render.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define PLAIN_WIDTH 132
#define PLAIN_ROWS 40
#define ROWS_MIN 10
/* For the heading, the names of the columns, the line about the cut, and the prompt. */
#define ROWS_AROUND_TABLE 6

const struct format html_output = {.name = "html"};
const struct format *const formats[] = {&text_output, &csv_output, &json_output, NULL};

void document_finish(struct document *document)
{
    array_for_each(section, &document->sections) {
        table_finish(&section->table);
        text_list_finish(&section->remarks);
    }
    array_finish(&document->sections);
    text_list_finish(&document->headings);
    text_list_finish(&document->alerts);
    text_list_finish(&document->findings);
    array_finish(&document->analysis);
    text_list_finish(&document->notes);
}

struct screen screen_of(FILE *stream)
{
    struct screen screen = {.width = PLAIN_WIDTH, .rows = PLAIN_ROWS};
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    struct winsize size;

    if (!isatty(fileno(stream)))
        return screen;
    screen.colour = !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0);
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
        screen.width = size.ws_col;
        screen.rows = (size_t)MAX(size.ws_row - ROWS_AROUND_TABLE, ROWS_MIN);
    }
    return screen;
}
