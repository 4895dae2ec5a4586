/* Looks names up among what a binary exports. */
#pragma once

#include "daemon/symbols/binary.h"

struct exported_symbol {
    const char *name;
    bool is_found;
    uint64_t offset; /* A function's in the file, or a thread-local variable's in its block. */
};

/* Fills in those that the binary defines, and leaves the others as they are. */
void exports_find(const struct binary *binary, struct exported_symbol *exports, size_t count);
