/* The whole terminal, through ncursesw. */
#include "cli/top/terminal.h"

#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "cli/render/render.h"
#include "cli/render/words.h"
#include "cli/top/keys.h"

#define NCURSES_NOMACROS
#include <curses.h>

#define ESCAPE_DELAY_MS 50
#define ALERT_PAIR 1
#define DELETE_BYTE 127

static SCREEN *terminal;
static bool has_style;

int terminal_check(struct error *error)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return error_set(error, EINVAL,
                         "the live screen needs a terminal; use `ssh -t` or `srun --pty`, or print "
                         "one frame with --once");
    return 0;
}

int terminal_open(struct error *error)
{
    /* Output is UTF-8 whatever the user's locale is. */
    if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
        setlocale(LC_CTYPE, "C.UTF-8");
    terminal = newterm(NULL, stdout, stdin);
    if (terminal && !tigetstr("cup"))
        terminal_close();
    if (!terminal)
        return error_set(error, ENOTTY,
                         "cannot draw on a terminal of type '%s'; set TERM=xterm, or print one "
                         "frame with --once",
                         getenv("TERM") ?: "");
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    has_style = screen_of(stdout).colour;
    if (has_style && has_colors() && start_color() == OK && use_default_colors() == OK)
        init_pair(ALERT_PAIR, COLOR_RED, -1);
    return 0;
}

void terminal_close(void)
{
    endwin();
    delscreen(terminal);
    terminal = NULL;
}

static int attributes_of(enum line_style style)
{
    switch (has_style ? style : LINE_PLAIN) {
    case LINE_BOLD:
        return A_BOLD;
    case LINE_FAINT:
        return A_DIM;
    case LINE_ALERT:
        return A_BOLD | COLOR_PAIR(ALERT_PAIR);
    case LINE_CURSOR:
        return A_REVERSE;
    default:
        return A_NORMAL;
    }
}

void terminal_draw(struct board *board)
{
    struct display display = {(size_t)MAX(COLS, 1), (size_t)MAX(LINES, 1), .is_live = true};

    display_compose(&display, board);
    erase();
    for (size_t row = 0; row < display.lines.count; row++) {
        const struct display_line *line = &display.lines.items[row];

        attrset(attributes_of(line->style));
        mvaddstr((int)row, 0, line->text);
        for (size_t x = words_width(line->text); line->style == LINE_CURSOR && x < display.width;
             x++)
            addch(' ');
    }
    refresh();
    display_finish(&display);
}

static int translate(int key)
{
    static const int pairs[][2] = {
        {KEY_UP, PRESSED_UP},
        {KEY_DOWN, PRESSED_DOWN},
        {KEY_PPAGE, PRESSED_PAGE_UP},
        {KEY_NPAGE, PRESSED_PAGE_DOWN},
        {KEY_HOME, PRESSED_HOME},
        {KEY_END, PRESSED_END},
        {KEY_LEFT, PRESSED_LEFT},
        {KEY_RIGHT, PRESSED_RIGHT},
        {KEY_BACKSPACE, PRESSED_BACKSPACE},
        {DELETE_BYTE, PRESSED_BACKSPACE},
        {'\b', PRESSED_BACKSPACE},
        {KEY_ENTER, '\n'},
        {'\r', '\n'},
    };

    for (size_t i = 0; i < LENGTH(pairs); i++) {
        if (pairs[i][0] == key)
            return pairs[i][1];
    }
    if (key == '\f')
        clearok(curscr, true);
    return key >= 0 && key <= UINT8_MAX && key != '\f' ? key : TERMINAL_NO_KEY;
}

int terminal_read_key(uint64_t timeout_ns)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    int key = getch();

    if (key != ERR)
        return translate(key);
    if (poll(&input, 1, (int)((timeout_ns + NS_PER_MS - 1) / NS_PER_MS)) > 0 &&
        input.revents & (POLLHUP | POLLERR | POLLNVAL))
        return TERMINAL_GONE;
    return translate(getch());
}
