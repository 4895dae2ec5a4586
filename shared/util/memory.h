/* Allocation that ends the program when memory runs out. A size from outside needs a cap. */
#pragma once

#include <stddef.h>

/* Zeroed. */
void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_copy(const void *memory, size_t size) __attribute__((returns_nonnull));

/* Passes on what another allocator returned, unless that is null. */
void *memory_check(void *memory) __attribute__((returns_nonnull));
