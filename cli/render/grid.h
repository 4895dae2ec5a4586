/* Draws one table as aligned text that fits a screen. */
#pragma once

#include "cli/render/render.h"

#define STYLE_BOLD "\x1b[1m"
#define STYLE_FAINT "\x1b[2m"
#define STYLE_ALERT "\x1b[1;31m"
#define STYLE_PLAIN "\x1b[0m"

/* With `says_cut`, a last line tells which rows and columns were left out. */
void grid_print(const struct table *table, const struct screen *screen, const char *indent,
                bool says_cut, FILE *stream);

/* For a table with the columns of the stacks view. */
void stack_text_print(const struct table *table, const struct screen *screen, FILE *stream);
