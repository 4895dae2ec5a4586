/* cmocka with the headers that it needs first, and a seeded generator for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "shared/util/macros.h"

#define UNIT_TEST(name) static void name(void **state UNUSED)

/* Returns a number below `bound`, and advances the seed. */
static inline uint64_t unit_random(uint64_t *seed, uint64_t bound)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*seed >> 16) % bound;
}
