/* A list of ranks or CPUs, one by one. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#include "shared/util/array.h"
#include "shared/util/number.h"

typedef ARRAY(int32_t) number_list;

static inline int numbers_compare(const void *left, const void *right)
{
    return COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

/* The list must be in order. */
static inline bool numbers_contain(const number_list *list, int32_t number)
{
    return list->count &&
           bsearch(&number, list->items, list->count, sizeof(number), numbers_compare);
}
