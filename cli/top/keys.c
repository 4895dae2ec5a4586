/* What the keys do to the board. */
#include "cli/top/keys.h"

#include <string.h>

const char *const keys_help[] = {
    "Up Down, j k   Move; also PgUp PgDn, and Home End or g G",
    "Enter, Right   Open the rank: its threads, hot code and regions",
    "Esc, Left      Go back; Esc first drops the table's filter",
    "Tab            Go to the next table",
    "s, S, r        Sort by the next column, by the one before, or in reverse",
    "/              Filter by text, or by ranks such as 0-3,8",
    "w              The last seconds, or the whole run",
    "m              Hot code with or without the samples inside MPI",
    "Space          Freeze the screen, or go on",
    "q              Quit; the job runs on",
    "",
    "cpu            Time on a core; 100% is one core",
    "mpi            Share of the time inside MPI; with ~, of the samples",
    "core_wait      Time ready to run, but without a core",
    "gpu            Share of the time for which it kept its GPUs busy, a few seconds ago",
    "path           The open calls and regions, or else the last sample",
    "for            For how long it has been there, if that is a second or more",
    "self, total    Time without and with what it called",
    "most_on        The rank that spent the most time there",
    NULL,
};

static void edit_filter(struct board *board, int key)
{
    struct pane *pane = &board->panes[board->focus];
    size_t length = strlen(pane->filter);

    if (key == '\n' || key == PRESSED_ESCAPE) {
        board->edits_filter = false;
        length = key == '\n' ? length : 0;
    } else if (key == PRESSED_BACKSPACE) {
        while (length > 0 && ((unsigned char)pane->filter[--length] & 0xc0) == 0x80)
            continue;
    } else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof(pane->filter)) {
        pane->filter[length++] = (char)key;
    }
    pane->filter[length] = '\0';
    pane->cursor = 0;
}

/* The table's own order lies between the last column and the first. */
static void sort_by_next(struct pane *pane, bool backwards)
{
    size_t count = pane->source.columns.count;
    int found = pane->sort ? table_find_column(&pane->source, pane->sort) : -1;
    size_t column = found < 0 ? count : (size_t)found;

    /* That order is by rank already. */
    do
        column = (column + (backwards ? count : 1)) % (count + 1);
    while (column < count && (!pane_shows_column(pane, column) ||
                              strcmp(pane->source.columns.items[column].name, "rank") == 0));
    pane->sort = column < count ? pane->source.columns.items[column].name : NULL;
    pane->is_reversed = false;
    pane->cursor = 0;
}

static void open_task(struct board *board)
{
    const struct pane *tasks = &board->panes[PANE_TASKS];

    if (board->focus != PANE_TASKS || table_row_count(&tasks->table) == 0)
        return;
    board->is_open = true;
    board->opened = (task_key)table_get(&tasks->table, tasks->cursor, "key").integer;
    for (size_t i = PANE_THREADS; i < PANE_COUNT; i++)
        board->panes[i].cursor = 0;
}

static void close_task(struct board *board)
{
    board->is_open = false;
    board->focus = PANE_TASKS;
}

/* Returns whether it is a key that moves the cursor. */
static bool move_cursor(struct pane *pane, int key)
{
    size_t last = subtract_capped(table_row_count(&pane->table), 1);
    size_t page = MAX(pane->height, 1);

    if (key == PRESSED_UP || key == 'k' || key == PRESSED_PAGE_UP)
        pane->cursor = subtract_capped(pane->cursor, key == PRESSED_PAGE_UP ? page : 1);
    else if (key == PRESSED_DOWN || key == 'j' || key == PRESSED_PAGE_DOWN)
        pane->cursor = MIN(pane->cursor + (key == PRESSED_PAGE_DOWN ? page : 1), last);
    else if (key == PRESSED_HOME || key == 'g')
        pane->cursor = 0;
    else if (key == PRESSED_END || key == 'G')
        pane->cursor = last;
    else
        return false;
    return true;
}

static void rearrange(struct board *board, int key)
{
    struct pane *pane = &board->panes[board->focus];

    if (key == '\n' || key == PRESSED_RIGHT) {
        open_task(board);
    } else if (key == PRESSED_ESCAPE && *pane->filter) {
        *pane->filter = '\0';
    } else if (key == PRESSED_ESCAPE || key == PRESSED_LEFT || key == PRESSED_BACKSPACE) {
        close_task(board);
    } else if (key == '\t') {
        do
            board->focus = (board->focus + 1) % PANE_COUNT;
        while (!board->panes[board->focus].is_shown);
    } else if (key == 's' || key == 'S') {
        sort_by_next(pane, key == 'S');
    } else if (key == 'r') {
        pane->is_reversed = !pane->is_reversed;
        pane->cursor = 0;
    }
    board->counts_mpi ^= key == 'm';
    board->is_frozen ^= key == ' ';
    board->edits_filter = key == '/';
    board->shows_help = key == '?' || key == 'h';
}

bool keys_press(struct board *board, int key)
{
    if (board->shows_help) {
        board->shows_help = false;
    } else if (board->edits_filter) {
        edit_filter(board, key);
        board_arrange(board);
    } else if (key == 'q') {
        return false;
    } else if (!board->moment.has_totals) {
        board->shows_help = key == '?' || key == 'h';
    } else if (key == 'w') {
        board->period = board->moment.is_whole_run ? PERIOD_WINDOW : PERIOD_WHOLE_RUN;
        board_retake(board);
    } else if (!move_cursor(&board->panes[board->focus], key)) {
        rearrange(board, key);
        board_arrange(board);
    }
    return true;
}
