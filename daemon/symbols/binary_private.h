/* A binary, as the namer and the unwinder see it. No field changes, so any thread may read them. */
#pragma once

#include "daemon/symbols/elf_file.h"

#define BINARY_VDSO_PATH "[vdso]"

struct binary {
    uint32_t index;
    pid_t pid; /* The first process to map it, under whose root its debug file may be. */
    char *path;
    char *build_id;
    struct elf_file *file;           /* Null if it has no content. */
    const struct symbol_file *given; /* By --symbols, or null. */
};
