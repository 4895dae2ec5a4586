/* The growable array. */
#include "shared/util/array.h"

#include <string.h>

#include "shared/util/macros.h"
#include "shared/util/memory.h"

void *array_resize_items(void *items, size_t *count, size_t *capacity, size_t new_count,
                         size_t item_size)
{
    if (new_count > *capacity || !items) {
        *capacity = MAX(new_count, 2 * *capacity);
        items = memory_resize(items, *capacity, item_size);
    }
    if (new_count > *count)
        memset((char *)items + *count * item_size, 0, (new_count - *count) * item_size);
    *count = new_count;
    return items;
}
