/* Lays the board out as lines. */
#include "cli/top/display.h"

#include <stdarg.h>
#include <string.h>

#include "cli/render/grid.h"
#include "cli/render/words.h"
#include "cli/top/keys.h"
#include "cli/top/status.h"
#include "shared/util/memory.h"

#define INDENT "  "
#define TITLE_WIDTH_MIN 16
#define ALERTS_MAX 3
#define ALERT_LINES_MAX 3
/* A pane's title and the names of its columns. */
#define PANE_HEAD_LINES 2
#define ROOMY_HEIGHT 24
#define PRINTED_ROWS 12
/* As wide as "100.0%" and "1.00 ms", so that columns stay put while their numbers change. */
#define FRACTION_WIDTH 6
#define SECONDS_WIDTH 7

PRINTF_LIKE(3)
static void add_line(struct display *display, enum line_style style, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    *array_push(&display->lines) = (struct display_line){
        words_clip(memory_check(length < 0 ? NULL : text), display->width), style};
    free(text);
}

static void add_alert(struct display *display, const char *alert)
{
    for (size_t lines = 1; lines < ALERT_LINES_MAX && words_width(alert) > display->width;
         lines++) {
        const char *blank = memrchr(alert, ' ', display->width);

        if (!blank)
            break;
        add_line(display, LINE_ALERT, "%.*s", (int)(blank - alert), alert);
        alert = blank + 1;
    }
    add_line(display, LINE_ALERT, "%s", alert);
}

static void add_status(struct display *display, const struct board *board)
{
    char *headline = status_headline(board);
    char *subject = board->moment.has_totals ? status_subject(board) : NULL;
    size_t room = subtract_capped(display->width, words_width(headline) + strlen(": "));
    char *title =
        words_shorten(board->title ?: board->moment.profile->name, MAX(room, TITLE_WIDTH_MIN));
    text_list alerts = {0};

    add_line(display, LINE_BOLD, "%s: %s", title, headline);
    status_alerts(board, &alerts);
    for (size_t i = 0; i < MIN(alerts.count, ALERTS_MAX); i++)
        add_alert(display, alerts.items[i]);
    if (subject)
        add_line(display, LINE_PLAIN, "%s", subject);
    text_list_finish(&alerts);
    free(title);
    free(subject);
    free(headline);
}

static const char *name_pane(const struct board *board, enum pane_id id)
{
    switch (id) {
    case PANE_TASKS:
        return board->moment.profile->ranks.count ? "Ranks" : "Processes";
    case PANE_THREADS:
        return "Threads";
    case PANE_HOT_CODE:
        return !board->has_mpi     ? "Hot code"
               : board->counts_mpi ? "Hot code with MPI"
                                   : "Hot code outside MPI";
    case PANE_REGIONS:
        return "Regions and calls";
    default:
        return "GPU work";
    }
}

static void add_pane_title(struct display *display, const struct board *board, enum pane_id id)
{
    const struct pane *pane = &board->panes[id];
    size_t count = table_row_count(&pane->table);
    bool is_narrowed = id > PANE_THREADS && !board->is_open && *board->panes[PANE_TASKS].filter;
    char range[96] = "";

    if (pane->height < count)
        snprintf(range, sizeof(range), ", %zu-%zu of %zu", pane->first_row + 1,
                 pane->first_row + pane->height, count);
    add_line(display, LINE_BOLD, "%s%s%s%s%s%s%s%s", name_pane(board, id),
             is_narrowed ? " of those" : "", *pane->filter ? " matching " : "", pane->filter,
             pane->sort ? ", by " : "", pane->sort ?: "", pane->is_reversed ? ", reversed" : "",
             range);
}

/* Returns the grid of the rows that are on the screen, allocated. */
static char *draw_rows(const struct display *display, const struct pane *pane)
{
    struct table part = {0};
    char *text = NULL;
    size_t size = 0;
    FILE *stream = memory_check(open_memstream(&text, &size));

    array_for_each(column, &pane->table.columns) {
        int width = column->type == COLUMN_FRACTION  ? FRACTION_WIDTH
                    : column->type == COLUMN_SECONDS ? SECONDS_WIDTH
                                                     : 0;
        const char *name = table_keep(&part, text_format("%*s", width, column->name)).text;

        table_add_columns(&part, &(struct column){name, column->type, column->flags}, 1);
    }
    table_add_cells(&part, table_row(&pane->table, pane->first_row),
                    pane->height * part.columns.count);
    grid_print(&part, &(struct screen){display->width, SIZE_MAX, false}, INDENT, false, stream);
    fclose(stream);
    table_finish(&part);
    return memory_check(text);
}

static const char *explain_empty(const struct board *board, enum pane_id id)
{
    if (table_row_count(&board->panes[id].source) > 0)
        return "Nothing matches.";
    if (id != PANE_HOT_CODE)
        return "None in this time.";
    return board->has_mpi && !board->counts_mpi ? "No samples outside MPI in this time."
                                                : "No samples in this time.";
}

static void add_pane(struct display *display, struct board *board, enum pane_id id)
{
    struct pane *pane = &board->panes[id];
    size_t count = table_row_count(&pane->table);

    pane->first_row = MIN(MIN(pane->first_row, pane->cursor), count - pane->height);
    if (pane->height > 0)
        pane->first_row = MAX(pane->first_row, subtract_capped(pane->cursor + 1, pane->height));
    add_pane_title(display, board, id);
    if (count == 0) {
        add_line(display, LINE_FAINT, INDENT "%s", explain_empty(board, id));
        return;
    }

    char *grid = draw_rows(display, pane);
    char *rest = grid;
    add_line(display, LINE_FAINT, "%s", strsep(&rest, "\n"));
    for (size_t row = pane->first_row; rest && *rest; row++) {
        char *line = strsep(&rest, "\n");
        bool is_chosen = display->is_live && id == board->focus && row == pane->cursor;

        add_line(display, is_chosen ? LINE_CURSOR : LINE_PLAIN, "%c%s", is_chosen ? '>' : ' ',
                 line + (*line != '\0'));
    }
    free(grid);
}

/* Deals the lines out in turns. The pane with the cursor gets two in each. */
static void deal_rows(struct board *board, const bool *placed, size_t room)
{
    for (size_t before = room + 1; room < before;) {
        before = room;
        for (size_t turn = 0; turn <= PANE_COUNT && room > 0; turn++) {
            size_t id = turn < PANE_COUNT ? turn : board->focus;
            struct pane *pane = &board->panes[id];

            if (placed[id] && pane->height < table_row_count(&pane->table)) {
                pane->height++;
                room--;
            }
        }
    }
}

/* Where not all panes fit, that with the cursor comes first. */
static void place_panes(struct board *board, bool *placed, size_t room, size_t gap)
{
    for (size_t turn = 0; turn <= PANE_COUNT; turn++) {
        size_t id = turn == 0 ? board->focus : turn - 1;
        struct pane *pane = &board->panes[id];
        size_t least = MIN(table_row_count(&pane->table), 1);

        if (placed[id] || !pane->is_shown || room < gap + PANE_HEAD_LINES + least)
            continue;
        placed[id] = true;
        pane->height = least;
        room -= gap + PANE_HEAD_LINES + least;
    }
    deal_rows(board, placed, room);
}

static void add_panes(struct display *display, struct board *board)
{
    bool placed[PANE_COUNT] = {0};
    bool has_gaps = !display->is_live || display->height >= ROOMY_HEIGHT;

    for (size_t id = 0; id < PANE_COUNT && !display->is_live; id++) {
        struct pane *pane = &board->panes[id];

        placed[id] = pane->is_shown;
        pane->height =
            MIN(table_row_count(&pane->table), id > PANE_THREADS ? PRINTED_ROWS : SIZE_MAX);
    }
    if (display->is_live)
        place_panes(board, placed, subtract_capped(display->height, display->lines.count + 1),
                    has_gaps);
    for (enum pane_id id = 0; id < PANE_COUNT; id++) {
        if (placed[id] && has_gaps)
            add_line(display, LINE_PLAIN, "%s", "");
        if (placed[id])
            add_pane(display, board, id);
    }
}

static void add_keys(struct display *display, const struct board *board)
{
    while (display->lines.count + 1 < display->height)
        add_line(display, LINE_PLAIN, "%s", "");
    while (display->lines.count > 1 && display->lines.count >= display->height)
        free(display->lines.items[--display->lines.count].text);
    if (board->shows_help)
        add_line(display, LINE_FAINT, "Press any key to go back.");
    else if (board->edits_filter)
        add_line(display, LINE_BOLD, "Filter (Enter keeps, Esc drops): %s_",
                 board->panes[board->focus].filter);
    else
        add_line(display, LINE_FAINT, "? help  q quit  %s  Tab table  s sort  / filter  w %s",
                 board->is_open ? "Esc back" : "Enter open",
                 board->moment.is_whole_run ? "last seconds" : "whole run");
}

void display_compose(struct display *display, struct board *board)
{
    if (board->shows_help) {
        add_line(display, LINE_BOLD, "Keys and columns");
        for (const char *const *line = keys_help; *line; line++)
            add_line(display, LINE_PLAIN, INDENT "%s", *line);
    } else {
        add_status(display, board);
        if (board->moment.has_totals)
            add_panes(display, board);
    }
    if (display->is_live)
        add_keys(display, board);
}

void display_print(const struct display *display, bool colour, FILE *stream)
{
    static const char *const styles[LINE_CURSOR + 1] = {
        [LINE_BOLD] = STYLE_BOLD, [LINE_FAINT] = STYLE_FAINT, [LINE_ALERT] = STYLE_ALERT};

    array_for_each(line, &display->lines) {
        const char *style = colour ? styles[line->style] : NULL;

        fprintf(stream, "%s%s%s\n", style ?: "", line->text, style ? STYLE_PLAIN : "");
    }
}

void display_finish(struct display *display)
{
    array_for_each(line, &display->lines)
        free(line->text);
    array_finish(&display->lines);
}
