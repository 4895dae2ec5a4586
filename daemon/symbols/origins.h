/* The functions of which DWARF's inlined calls are copies. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "shared/util/map.h"

struct origin_function {
    bool is_of_library; /* It is defined in a header from outside the program's own sources. */
    char name[];        /* As its symbol would be demangled. Empty if unknown. */
};

/* All zeros is an empty one. */
struct origins {
    struct map by_entry;
    size_t memory;
};

void origins_finish(struct origins *origins);

/* The answer lasts as long as `origins`. */
const struct origin_function *origins_find(struct origins *origins, Dwarf_Die *call);

/* Returns a path as the unit's tables give it, allocated, and absolute if the unit tells how. */
char *origins_complete_path(Dwarf_Die *unit, const char *path);
