/* One loaded program or library, read from its dynamic section and without the dl functions. */
#pragma once

#include <link.h>
#include <stdbool.h>

struct extent {
    uintptr_t start;
    uintptr_t end;
};

static inline bool extent_holds(struct extent extent, uintptr_t address)
{
    return address >= extent.start && address < extent.end;
}

struct dynamic {
    const char *path; /* Empty for the program. */
    uintptr_t base;
    struct extent extent;
    const Elf64_Dyn *entries;
};

/* A word that the loader fills with the address of a name. */
struct dynamic_import {
    const char *name;
    const Elf64_Sym *symbol;
    const void *slot; /* In the object's own data, it need not be aligned. */
    uint32_t type;    /* Of the relocation. */
};

/* The result lasts while the object is loaded. */
struct dynamic dynamic_read(const struct dl_phdr_info *info);

/* A function that the object defines, in its default version if it has one, or null. */
void *dynamic_function(const struct dynamic *object, const char *name);
/* The same function's code, which is empty if there is none. */
struct extent dynamic_extent_of(const struct dynamic *object, const char *name);

/* Whether `library` is one that `object` was linked with. */
bool dynamic_needs(const struct dynamic *object, const struct dynamic *library);

void dynamic_visit_imports(const struct dynamic *object,
                           void (*visit)(const struct dynamic_import *import, void *context),
                           void *context);
