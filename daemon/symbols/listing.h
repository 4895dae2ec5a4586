/* The functions in the output of `nm`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared/util/array.h"
#include "shared/util/error.h"

#define LISTING_SIZE_MAX (512 * MIB)

struct listed_function {
    uint64_t address;
    uint32_t size; /* 0 if it is not listed. */
    uint32_t name; /* An offset in `texts`, like the next. */
    uint32_t file; /* Empty if it is not listed. */
    bool is_local;
};

/* All zeros is an empty one. */
struct listing {
    ARRAY(struct listed_function) functions; /* By address. */
    ARRAY(char) texts;
};

/* Overwrites the text, behind which there must be a null byte. `path` is for messages. */
int listing_parse(struct listing *listing, const char *path, char *text, size_t size,
                  struct error *error);
void listing_finish(struct listing *listing);
