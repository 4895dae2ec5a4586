/* Source files and lines, from DWARF. */
#pragma once

#include "daemon/symbols/elf_file.h"

struct lines;

/* Returns the size of the DWARF that lines_create() would load, or 0 if the file has no lines. */
uint64_t lines_cost(struct elf_file *file);

/* Returns null if the DWARF cannot be read. */
struct lines *lines_create(struct elf_file *file);
void lines_destroy(struct lines *lines);
size_t lines_memory(const struct lines *lines);

/*
 * Returns the source file, allocated, or null. Inlined code is placed at its call in the function
 * that was not inlined.
 */
char *lines_find(struct lines *lines, uint64_t address, uint32_t *line);
