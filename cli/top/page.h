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

struct page_line {
    char *text;
    enum line_style style;
};

struct page {
    size_t width;
    size_t height;
    bool is_live; /* It has a cursor, and the keys in its last line. Else it has every rank. */
    ARRAY(struct page_line) lines;
};

/* Fills the lines, and scrolls each pane to its cursor. */
void page_compose(struct page *page, struct board *board);
void page_print(const struct page *page, bool colour, FILE *stream);
void page_finish(struct page *page);
