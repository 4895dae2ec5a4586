/* Turns a symbol into the name that its function has in the source. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "shared/util/macros.h"

/* The demangler works on the stack, and may need this much of it for the longest symbol. */
#define DEMANGLE_STACK_SIZE (16 * MIB)
#define DEMANGLE_SYMBOL_SIZE_MAX (16 * KIB)

/* Starts a thread with such a stack. */
bool demangle_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* Returns the name allocated, with no arguments, return type, version or suffix of a clone. */
char *demangle(const char *symbol);
/* The same, for a thread whose stack may be smaller than that. */
char *demangle_on_own_stack(const char *symbol);
