/* Draws a table of stacks as a block of lines for each row, so that no frame need be left out. */
#include <string.h>

#include "cli/render/grid.h"
#include "cli/render/words.h"

#define INDENT "    "
#define FRAMES_MAX 64

static void print_heading(const struct table *table, size_t row, const struct screen *screen,
                          FILE *stream)
{
    struct cell ranks = table_get(table, row, "ranks");
    struct cell awaited = table_get(table, row, "waiting_on");
    struct cell waiting = table_get(table, row, "waiting_s");
    struct cell age = table_get(table, row, "sample_age_s");
    uint64_t threads = (uint64_t)table_get(table, row, "threads").integer;

    fprintf(stream, "\n%s", screen->colour ? STYLE_BOLD : "");
    if (ranks.known)
        fprintf(stream, "rank%s %s, ", strpbrk(ranks.text, ",-") ? "s" : "", ranks.text);
    fprintf(stream, "%s thread%s%s", words_count(threads).text, words_plural(threads),
            screen->colour ? STYLE_PLAIN : "");
    if (waiting.known)
        fprintf(stream, ": %s %s",
                table_get(table, row, "polling").integer ? "polling for" : "in MPI for",
                words_seconds(waiting.number).text);
    else if (age.known && age.number >= 1)
        fprintf(stream, ": as sampled %s before", words_seconds(age.number).text);
    if (awaited.known)
        fprintf(stream, ", waiting on rank%s %s", strpbrk(awaited.text, ",-") ? "s" : "",
                awaited.text);
    fputs(table_get(table, row, "deadlocked").integer ? ", deadlocked\n" : "\n", stream);
}

static void print_frame(const char *name, const char *remark, const struct screen *screen,
                        FILE *stream)
{
    char *printable = words_shorten(name, screen->width - MIN(screen->width, strlen(INDENT)));
    char *more = text_escape(remark ?: "", TEXT_PRINTABLE);

    fprintf(stream, INDENT "%s%s%s\n", printable, remark ? ", called from " : "", more);
    free(printable);
    free(more);
}

/* From the innermost. The C library's frames above main are left out. */
static void print_frames(const struct table_path *path, const struct screen *screen, FILE *stream)
{
    const struct table_path *end = NULL;

    for (const struct table_path *frame = path; frame && !end; frame = frame->parent)
        end = frame->start_up && frame != path ? frame : NULL;
    for (size_t count = 0; path != end; path = path->parent, count++) {
        if (count == FRAMES_MAX) {
            fputs(INDENT "... (--format json has all)\n", stream);
            return;
        }
        print_frame(path->name, NULL, screen, stream);
    }
}

static bool is_same_tree(const struct table_path *one, const struct table_path *other)
{
    while (one && one != other)
        one = one->parent;
    return one;
}

static void print_row(const struct table *table, size_t row, const struct screen *screen,
                      FILE *stream)
{
    const struct table_path *path = table_get(table, row, "path").path;
    const struct table_path *sampled = table_get(table, row, "sampled_path").path;
    const struct table_path *regions = path;

    print_heading(table, row, screen, stream);
    if (!path) {
        fputs(INDENT "(not known)\n", stream);
    } else if (table_get(table, row, "waiting_s").known) {
        print_frame(path->name, table_get(table, row, "call_site").text, screen, stream);
        print_frames(table_get(table, row, "called_from").path, screen, stream);
        regions = path->parent;
    } else if (is_same_tree(sampled, path)) {
        print_frames(path, screen, stream);
        regions = NULL;
    } else {
        print_frames(sampled, screen, stream);
    }
    if (regions) {
        char *text = words_path(regions, screen->width - MIN(screen->width, sizeof(INDENT "in ")));

        fprintf(stream, INDENT "in %s\n", text);
        free(text);
    }
}

void stack_text_print(const struct table *table, const struct screen *screen, FILE *stream)
{
    for (size_t row = 0; row < table_row_count(table); row++)
        print_row(table, row, screen, stream);
}
