/* Stands for the terminal in a build without ncursesw. */
#include <errno.h>

#include "cli/top/terminal.h"

int terminal_check(struct error *error)
{
    return error_set(error, ENOTSUP,
                     "this perfd was built without ncursesw, and so has no live screen; use "
                     "`watch perfd top --once`, or build it with -Dncurses=enabled");
}

int terminal_open(struct error *error)
{
    return terminal_check(error);
}

void terminal_close(void)
{
}

void terminal_draw(UNUSED struct board *board)
{
}

int terminal_read_key(UNUSED uint64_t timeout_ns)
{
    return TERMINAL_GONE;
}
