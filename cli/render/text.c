/* Draws a document as text for people. */
#include <string.h>

#include "cli/render/grid.h"
#include "cli/render/render.h"
#include "cli/render/words.h"

#define NOTES_MAX 20
#define SENTENCE_WIDTH_MAX 600
/* Tables that share a page stay narrow enough to be pasted. */
#define COMPOSITE_WIDTH_MAX 100

static void print_sentence(const char *style, const char *indent, const char *sentence,
                           const struct screen *screen, FILE *stream)
{
    char *printable = words_clip(sentence, SENTENCE_WIDTH_MAX);

    if (style && screen->colour)
        fprintf(stream, "%s%s%s" STYLE_PLAIN "\n", indent, style, printable);
    else
        fprintf(stream, "%s%s\n", indent, printable);
    free(printable);
}

/* Breaks it at blanks into lines that fit. */
static void print_finding(const char *finding, const struct screen *screen, FILE *stream)
{
    size_t width = MIN(screen->width, COMPOSITE_WIDTH_MAX);

    for (const char *indent = "  - "; *finding; indent = "    ") {
        size_t length = strcspn(finding, " ");

        for (size_t next;
             finding[length] &&
             (next = length + 1 + strcspn(finding + length + 1, " ")) + strlen(indent) <= width;)
            length = next;

        char *line = text_format("%.*s", (int)length, finding);
        print_sentence(NULL, indent, line, screen, stream);
        free(line);
        finding += length + (finding[length] != '\0');
    }
}

static void print_section(const struct document *document, const struct section *section,
                          struct screen screen, FILE *stream)
{
    const char *indent = document->composite ? "  " : "";

    if (section->has_stacks && table_row_count(&section->table)) {
        stack_text_print(&section->table, &screen, stream);
        return;
    }
    fputc('\n', stream);
    if (document->composite) {
        screen.width = MIN(screen.width, COMPOSITE_WIDTH_MAX);
        print_sentence(STYLE_BOLD, "", section->name, &screen, stream);
    }
    grid_print(&section->table, &screen, indent, !document->composite, stream);
    array_for_each(remark, &section->remarks)
        print_sentence(NULL, indent, *remark, &screen, stream);
}

static void render(const struct document *document, const struct screen *screen, FILE *stream)
{
    size_t note_count = document->notes.count;

    array_for_each(alert, &document->alerts)
        print_sentence(STYLE_ALERT, "", *alert, screen, stream);
    if (document->alerts.count > 0)
        fputc('\n', stream);
    array_for_each(heading, &document->headings)
        print_sentence(heading == document->headings.items ? STYLE_BOLD : NULL, "", *heading,
                       screen, stream);
    if (document->findings.count > 0) {
        fputc('\n', stream);
        print_sentence(STYLE_BOLD, "", "Findings", screen, stream);
    }
    array_for_each(finding, &document->findings)
        print_finding(*finding, screen, stream);
    array_for_each(section, &document->sections) {
        if (section->audience != FOR_PROGRAMS)
            print_section(document, section, *screen, stream);
    }
    if (note_count > 0)
        fputc('\n', stream);
    for (size_t i = 0; i < MIN(note_count, NOTES_MAX); i++)
        print_sentence(NULL, "", document->notes.items[i], screen, stream);
    if (note_count > NOTES_MAX)
        fprintf(stream, "Cut to %d of %zu notes; --format json has all.\n", NOTES_MAX, note_count);
}

const struct format text_output = {.name = "text", .shows_notes_to_people = true, .render = render};
