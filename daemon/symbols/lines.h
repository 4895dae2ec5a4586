/* Source files, lines and inlined functions, from DWARF. */
#pragma once

#include "daemon/symbols/description.h"
#include "daemon/symbols/elf_file.h"

struct lines;

/* Returns the size of the DWARF that lines_create() would load, or 0 if the file has no lines. */
uint64_t lines_cost(struct elf_file *file);

/* Returns null if the DWARF cannot be read. */
struct lines *lines_create(struct elf_file *file);
void lines_destroy(struct lines *lines);
size_t lines_memory(const struct lines *lines);

/*
 * Fills in the file and line, which for inlined code are those of its call in the function that
 * was not inlined; and, if asked, the inlined functions.
 */
void lines_describe(struct lines *lines, uint64_t address, bool with_inlined,
                    struct description *description);
