/* The module's own memory, which never comes from the job's allocator. These keep errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed memory. Null on failure, or if it would take too much of what `ulimit -v` allows. */
void *room_map(size_t bytes);
void room_unmap(void *memory, size_t bytes);

/* Has a forked child find it zeroed, where the kernel can do that. */
void room_wipe_on_fork(void *memory, size_t bytes);

/* Asks the kernel whether the word there can be read. */
bool room_is_readable(uintptr_t address);
