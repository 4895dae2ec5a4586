/* Tells apart paths whose ends are all that text has room for. */
#pragma once

#include "cli/render/table.h"

struct spelled_path {
    const struct table_path *path;
    char *text; /* Allocated. */
};

/* Respells different paths that have one text, as "... > setup > ... > grow > allocate". */
void lookalikes_respell(struct spelled_path *paths, size_t count, size_t width);
