/* The growable array. All zeros is an empty one; growing it moves its items. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define ARRAY(type)              \
    struct {                     \
        __typeof__(type) *items; \
        size_t count;            \
        size_t capacity;         \
    }

/* Sets the count. New items are zeroed. */
#define array_resize(array, new_count)                                                        \
    ((array)->items = array_resize_items((array)->items, &(array)->count, &(array)->capacity, \
                                         (new_count), sizeof(__typeof__(*(array)->items))))

/* Adds a zeroed item, and returns a pointer to it. */
#define array_push(array) \
    (array_resize(array, (array)->count + 1), &(array)->items[(array)->count - 1])

#define array_append(array, value)                    \
    do {                                              \
        __typeof__(*(array)->items) appended = value; \
        *array_push(array) = appended;                \
    } while (0)

/* Returns a pointer to an item, after growing the array to hold it. */
#define array_at(array, index)                                 \
    ((size_t)(index) < (array)->count ? &(array)->items[index] \
                                      : &array_resize(array, (size_t)(index) + 1)[index])

/* Removes an item by moving the last one into its place. */
#define array_swap_remove(array, index) ((array)->items[index] = (array)->items[--(array)->count])

#define array_sort(array, compare)                                                             \
    ((array)->count                                                                            \
         ? qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare) \
         : (void)0)

#define array_finish(array) \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

/* NOLINTBEGIN(bugprone-macro-parentheses): item is a declarator. */
#define array_for_each(item, array)                          \
    for (__typeof__(*(array)->items) *item = (array)->items; \
         item && item < (array)->items + (array)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

void *array_resize_items(void *items, size_t *count, size_t *capacity, size_t new_count,
                         size_t item_size) __attribute__((returns_nonnull));

/*
 * The index of the first item for which the condition holds, or the count. It must hold for all
 * later ones too. In the condition, `item` points to the one that is tried.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): item is a declarator. */
#define array_bisect(item, array, condition)                                    \
    ({                                                                          \
        size_t bisect_low = 0;                                                  \
        for (size_t bisect_high = (array)->count; bisect_low < bisect_high;) {  \
            size_t bisect_middle = bisect_low + (bisect_high - bisect_low) / 2; \
            __typeof__((array)->items) item = &(array)->items[bisect_middle];   \
            if (condition)                                                      \
                bisect_high = bisect_middle;                                    \
            else                                                                \
                bisect_low = bisect_middle + 1;                                 \
        }                                                                       \
        bisect_low;                                                             \
    })
/* NOLINTEND(bugprone-macro-parentheses) */
