/* The path under which the memory view shows a place on the heap. */
#pragma once

#include "cli/profile/profile.h"

/* Whether perfd itself allocated it. */
bool heap_path_is_of_perfd(const struct profile *profile, const struct allocations *row);

/* Returns its node in `tree`, after adding it if it is new. */
uint32_t heap_path_find(const struct profile *profile, const struct allocations *row,
                        struct tree *tree);
