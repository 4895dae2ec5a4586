/* Turns a symbol into the name that its function has in the source. */
#pragma once

#include "shared/util/macros.h"

/* The demangler works on the stack, and may need this much of it for the longest symbol. */
#define DEMANGLE_STACK_SIZE (16 * MIB)
#define DEMANGLE_SYMBOL_SIZE_MAX (16 * KIB)

/* Returns the name allocated, with no arguments, return type, version or suffix of a clone. */
char *demangle(const char *symbol);
