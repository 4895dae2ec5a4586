/* A line on standard error that shows how far a long task is. It appears only on a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros but the task is one that has not begun. */
struct progress {
    const char *task;
    uint64_t next_ns;
    bool is_shown;
};

/* It is cheap, and draws nothing for a task that is over at once. `done` runs from 0 to 1. */
void progress_update(struct progress *progress, double done);
/* Clears the line. The progress may then be used again. */
void progress_finish(struct progress *progress);
