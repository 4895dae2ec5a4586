/* The whole terminal, through ncursesw. */
#pragma once

#include "cli/top/display.h"

#define TERMINAL_NO_KEY (-1)
#define TERMINAL_GONE (-2)

/* Tells whether there can be a live screen here. Fails with -EINVAL for wrong usage. */
int terminal_check(struct error *error);

/* Takes the terminal over. Ctrl-Z hands it back until the process goes on. */
int terminal_open(struct error *error);
void terminal_close(void);

void terminal_draw(struct board *board);

/* Returns a key as keys.h has them, or TERMINAL_NO_KEY at the timeout or any signal. */
int terminal_read_key(uint64_t timeout_ns);
