/* The strings of a recording. */
#pragma once

#include <stdbool.h>

#include "shared/util/macros.h"
#include "shared/util/map.h"

/* Of all the distinct strings of a recording. */
#define TEXT_POOL_BYTES_MAX (512 * MIB)

/* Keeps each string once, as valid UTF-8, so that equal strings have equal addresses. */
struct text_pool {
    struct map texts;
    size_t size_bytes;
    bool overflowed;
};

const char *text_pool_keep(struct text_pool *pool, const char *text)
    __attribute__((returns_nonnull));
void text_pool_finish(struct text_pool *pool);
