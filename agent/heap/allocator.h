/* The job's own allocator, which lies behind the module. */
#pragma once

#include <stdbool.h>

/* Like dlsym(RTLD_NEXT), but it leaves no error behind. */
void *allocator_find_next(const char *name);

/* Whether a function is in the same library as the job's malloc, and that is being counted. */
bool allocator_holds(const void *function);
