/* Setting the module up, and finding the functions that it stands in front of. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared/util/macros.h"

#define IO_SOURCE "io"

struct function {
    const char *symbol; /* That the wrapper calls. */
    const char *text;   /* What the program's source calls it. */
    void *next;
    uint32_t name;
};

/* Defines `function`, and lists it to be found at the start: a signal handler cannot ask then. */
#define FUNCTION(symbol, text)                                \
    static struct function function = {#symbol, #text, 0, 0}; \
    static struct function *listed __attribute__((used, section("io_functions"))) = &function

/* For a function that does not exist, that is one which fails with ENOSYS. */
void *start_find_next(struct function *function);

static inline void *function_next(struct function *function)
{
    return LIKELY(function->next) ? function->next : start_find_next(function);
}

/* Does its work once: at load, or at a call from a library that is set up earlier. Keeps errno. */
void start_module(void);
