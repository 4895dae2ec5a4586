/*
 * Where each object's calls of libgomp would have gone without perfd. A process can have several
 * copies, as Python's wheels bring their own, and an object must get all its functions from one.
 */
#pragma once

#include "agent/openmp/core.h"
#include "agent/openmp/functions.h"
#include "agent/openmp/loaded.h"

struct route {
    struct extent object;
    bool calls_openmp; /* Else a function that it called has ended with a jump to libgomp. */
    bool is_measured;  /* Not if OMPT tells of the same, or another tool stands in between. */
    void *next[FUNCTION_COUNT];
};

/* For an address in the calling code. It keeps errno. */
const struct route *routes_find(uintptr_t address);
