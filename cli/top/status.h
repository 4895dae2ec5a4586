/* The sentences at the top of the screen. They are allocated, and not yet printable. */
#pragma once

#include "cli/top/board.h"

/* "4 ranks on node7 at 1:02:03, last 5.0 s". */
char *status_headline(const struct board *board);

/* How the ranks differ, or which one is open; or null. */
char *status_subject(const struct board *board);

/* What has ended, gone quiet or is missing, the most important first. */
void status_alerts(const struct board *board, text_list *alerts);
