/*
 * The process's programs and libraries, read without the dl functions. Those wait for any dlopen,
 * which may itself be waiting for the caller: a constructor can run a parallel region.
 */
#pragma once

#include "agent/dynamic.h"

/* In the order of loading. */
struct loaded {
    struct dynamic *objects;
    size_t count;
};

/* Keeps errno. `work` runs under a lock of the loader's, and must not call the dl functions. */
void loaded_inspect(void (*work)(const struct loaded *loaded, void *context), void *context);

/* Null if the address lies in none. */
const struct dynamic *loaded_at(const struct loaded *loaded, uintptr_t address);
