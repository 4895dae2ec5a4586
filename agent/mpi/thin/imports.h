/*
 * What the thin layer uses but cannot count on. Before glibc 2.34 the dl functions are in libdl,
 * which a program may not have loaded; and the agent's core may not load in an old container.
 */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

#include "agent/module.h"
#include "agent/mpi/binding.h"

#pragma weak dlopen
#pragma weak dlclose
#pragma weak dlsym
#pragma weak dlerror
#pragma weak perfd_module_note

#if defined(__GLIBC__) && __GLIBC__ == 2 && __GLIBC_MINOR__ >= 34
#ifdef __x86_64__
#define OLDEST_VERSION(name) __asm__(".symver " #name ", " #name "@GLIBC_2.2.5")
#else
#define OLDEST_VERSION(name) __asm__(".symver " #name ", " #name "@GLIBC_2.17")
#endif
OLDEST_VERSION(dlopen);
OLDEST_VERSION(dlclose);
OLDEST_VERSION(dlsym);
OLDEST_VERSION(dlerror);
#endif

static inline bool imports_have_loader(void)
{
    return dlopen && dlclose && dlsym && dlerror;
}

static inline void imports_note(const char *text)
{
    if (perfd_module_note)
        perfd_module_note(BINDING_SOURCE, text);
}
