/* The command lines of launchers: which one a command is, and where its ranks' programs stand. */
#pragma once

#include "shared/util/array.h"

enum launcher_kind {
    LAUNCHER_NONE,
    LAUNCHER_SHELL, /* It may run any launcher. */
    LAUNCHER_OPEN_MPI,
    LAUNCHER_HYDRA,
    LAUNCHER_SRUN,
};

struct launch_line {
    enum launcher_kind kind;
    size_t launcher; /* Its place among the words, behind any such as env or time. */
    char *file;      /* Its real path, or null. */
    /* For Hydra and srun, the place of each program. None if there is any doubt about one. */
    ARRAY(size_t) programs;
};

void launch_line_init(struct launch_line *line, char *const *command);
void launch_line_finish(struct launch_line *line);
