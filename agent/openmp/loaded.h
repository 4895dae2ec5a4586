/*
 * The process's programs and libraries, read without the dl functions. Those wait for any dlopen,
 * which may itself be waiting for the caller: a constructor can run a parallel region.
 */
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

struct loaded_object {
    const char *path;
    uintptr_t base;
    struct extent extent;
    const Elf64_Dyn *dynamic;
};

/* In the order of loading. */
struct loaded {
    struct loaded_object *objects;
    size_t count;
};

/* Keeps errno. `work` runs under a lock of the loader's, and must not call the dl functions. */
void loaded_inspect(void (*work)(const struct loaded *loaded, void *context), void *context);

/* Each of these may return null. */
const struct loaded_object *loaded_at(const struct loaded *loaded, uintptr_t address);
/* The default version of a function that the object defines. */
void *loaded_function(const struct loaded_object *object, const char *name);

/* The same function's code, which is empty if there is none. */
struct extent loaded_extent_of(const struct loaded_object *object, const char *name);

/* Whether `library` is one that `object` was linked with. */
bool loaded_needs(const struct loaded_object *object, const struct loaded_object *library);

/* Calls `visit` with the name of each function that the object imports, and what it is bound to. */
void loaded_visit_imports(const struct loaded_object *object,
                          void (*visit)(const char *name, uintptr_t target, void *context),
                          void *context);
