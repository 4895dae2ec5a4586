/* What the keys do to the board. */
#pragma once

#include "cli/top/board.h"

/* Any other key is its byte. */
enum {
    PRESSED_ESCAPE = 27,
    PRESSED_UP = 256,
    PRESSED_DOWN,
    PRESSED_PAGE_UP,
    PRESSED_PAGE_DOWN,
    PRESSED_HOME,
    PRESSED_END,
    PRESSED_LEFT,
    PRESSED_RIGHT,
    PRESSED_BACKSPACE,
};

/* Returns false if the key ends the program. */
bool keys_press(struct board *board, int key);

/* Lines of at most 80 cells, ended by null. */
extern const char *const keys_help[];
