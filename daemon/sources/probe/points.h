/* Finds the instructions to probe for a function: its entry, and wherever its calls return. */
#pragma once

#include "daemon/sources/probe/plan.h"
#include "daemon/symbols/symbol_table.h"

/* Set the first two fields, and zero the rest. */
struct point_finder {
    struct elf_file *file;
    const struct symbol_table *symbols;

    struct map points;       /* By address: a probe_cookie with no process. */
    struct map tail_targets; /* By the address of the entry. */
    bool has_tables;
    span_list extents;
    struct map slots; /* By address: the file's own function that the loader may put there. */
};

void point_finder_add(struct point_finder *finder, const struct span *function, uint32_t site);
/* Hands over all that it has found. */
void point_finder_finish(struct point_finder *finder, probe_point_list *points);
