/* Allocation that ends the program when memory runs out. */
#include "shared/util/memory.h"

#include <stdlib.h>
#include <string.h>

#include "shared/util/error.h"

void *memory_check(void *memory)
{
    if (!memory) {
        log_line("out of memory");
        abort();
    }
    return memory;
}

void *memory_new(size_t count, size_t size)
{
    return memory_check(calloc(count ? count : 1, size ? size : 1));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    size_t bytes;

    /* libgptl loads under a glibc that has no reallocarray. */
    return memory_check(__builtin_mul_overflow(count, size, &bytes) ? NULL
                                                                    : realloc(memory, bytes ?: 1));
}

void *memory_copy(const void *memory, size_t size)
{
    void *copy = memory_resize(NULL, size, 1);

    return size ? memcpy(copy, memory, size) : copy;
}
