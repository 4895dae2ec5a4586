/* Names the stubs through which a binary calls into others. */
#pragma once

#include "daemon/symbols/symbol_table.h"

struct plt;

/* The file and its symbols must outlive it. */
struct plt *plt_create(struct elf_file *file, const struct symbol_table *symbols);
void plt_destroy(struct plt *plt);
size_t plt_memory(const struct plt *plt);

/* Returns whether the address is in a stub, and where that starts. */
bool plt_find(const struct plt *plt, uint64_t address, uint64_t *start);

/* Returns "NAME@plt", allocated, or null. */
char *plt_name(struct plt *plt, uint64_t start);
