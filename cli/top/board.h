/* What the screen shows, and how the user has arranged it. Nothing here knows a terminal. */
#pragma once

#include "cli/top/tasks.h"

enum pane_id {
    PANE_TASKS,
    PANE_THREADS,
    PANE_HOT_CODE,
    PANE_REGIONS,
    PANE_GPU,
    PANE_COUNT,
};

#define FILTER_SIZE 128

struct pane {
    struct table source; /* It owns what `table` borrows. */
    struct table table;  /* Filtered and sorted. */
    bool is_shown;
    const char *sort; /* A column, or null for the table's own order. */
    bool is_reversed;
    char filter[FILTER_SIZE];
    size_t cursor;
    size_t first_row; /* Of those on the screen. */
    size_t height;    /* In rows, when it was last drawn. */
};

struct board {
    const char *title; /* Or null for the recording's name. */
    struct follower *follower;
    struct moment moment;
    enum period period;
    struct pane panes[PANE_COUNT];
    enum pane_id focus;
    bool is_open; /* It shows one rank or process. */
    task_key opened;
    bool counts_mpi; /* Hot code includes the samples inside MPI. */
    bool has_mpi;
    bool is_frozen;
    bool shows_help;
    bool edits_filter;
    const char *notice; /* An alert of the caller's, or null. */
};

/* Reads all that is new, and takes a new moment. */
int board_refresh(struct board *board, struct error *error);

/* Makes the moment again for another period, or only the tables for another arrangement. */
void board_retake(struct board *board);
void board_arrange(struct board *board);

void board_finish(struct board *board);

/* Returns the row of the opened rank or process in the source of PANE_TASKS, or -1. */
long board_find_opened(const struct board *board);

/* Whether a column is on the screen if there is room. */
bool pane_shows_column(const struct pane *pane, size_t column);
