/* Questions about the loaded programs and libraries, answered without the dl functions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct object {
    const char *path; /* Empty for the program. Lasts while the object is loaded. */
    uintptr_t start;
    uintptr_t end;
};

static inline bool object_contains(const struct object *object, const void *address)
{
    return (uintptr_t)address >= object->start && (uintptr_t)address < object->end;
}

/* A word through which an object calls a function by name. */
struct import {
    const struct object *object;
    const char *name;
    void *const *slot;
    bool unbound; /* The loader will look the name up at the first call. */
};

typedef void import_visitor(const struct import *import, void *context);

bool objects_find(const void *address, struct object *object);
/* The library that this code is linked into. */
struct object objects_own(void);

/* Returns the first function of that name in an object loaded after that one, or null. */
void *objects_find_function(const char *name);
/* The same after the object around an address, or with null in any object. */
void *objects_find_function_after(const void *address, const char *name);

/* The visitor runs under a lock of the loader's, and must not call the dl functions. */
void objects_visit_imports(import_visitor *visit, void *context);
