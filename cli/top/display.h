/* Lays the board out as lines of printable text that fit a screen. */
#pragma once

#include <stdio.h>

#include "cli/top/board.h"

enum line_style {
    LINE_PLAIN,
    LINE_BOLD,
    LINE_FAINT,
    LINE_ALERT,
    LINE_CURSOR,
};

struct display_line {
    char *text;
    enum line_style style;
};

struct display {
    size_t width;
    size_t height;
    bool is_live; /* It has a cursor, and the keys in its last line. Else it has every rank. */
    ARRAY(struct display_line) lines;
};

/* Fills the lines, and scrolls each pane to its cursor. */
void display_compose(struct display *display, struct board *board);
void display_print(const struct display *display, bool colour, FILE *stream);
void display_finish(struct display *display);
