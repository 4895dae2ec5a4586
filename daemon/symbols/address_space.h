/* Which binary one process has at which address. All zeros is an empty one. */
#pragma once

#include <stdbool.h>

#include "daemon/symbols/binary.h"
#include "shared/util/array.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset; /* In the file, of `start`. */
    struct binary *binary;
};

/* An address that means the same in every process. */
struct code_location {
    struct binary *binary; /* Null if nothing is mapped there. */
    uint64_t offset;       /* In the file; with no binary, the address itself. */
};

struct address_space {
    ARRAY(struct mapping) mappings; /* Executable ones, sorted and disjoint. */
};

void address_space_finish(struct address_space *space);
void address_space_copy(struct address_space *to, const struct address_space *from);

/* Adds a mapping in place of whatever it overlaps. */
void address_space_map(struct address_space *space, const struct mapping *mapping);

/* Replaces the mappings with those in /proc/PID/maps. On failure they stay as they were. */
int address_space_read(struct address_space *space, struct binary_set *binaries, pid_t pid);

struct code_location address_space_locate(const struct address_space *space, uint64_t address);

/* Is a file mapped whose name, without its folder, starts like this? */
bool address_space_has_file(const struct address_space *space, const char *name_prefix);
