/*
 * What the thin layer uses but cannot count on. Before glibc 2.34 the dl functions are in libdl,
 * which a program may not have loaded; and the agent's core may not load in an old container.
 */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

#include "agent/module.h"
#include "agent/mpi/binding.h"
#include "agent/old_symbols.h"

OLD_SYMBOL(dlopen);
OLD_SYMBOL(dlclose);
OLD_SYMBOL(dlsym);
OLD_SYMBOL(dlerror);
#pragma weak perfd_module_note

static inline bool imports_have_loader(void)
{
    return dlopen && dlclose && dlsym && dlerror;
}

static inline void imports_note(const char *text)
{
    if (perfd_module_note)
        perfd_module_note(BINDING_SOURCE, text);
}
