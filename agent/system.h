/*
 * How the agent reaches the system. It makes system calls directly, because the job may wrap libc's
 * functions, and because those can be cancellation points.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/attributes.h"
#include "agent/old_symbols.h"

/* Zeroed memory that is left out of core dumps; private if fd is -1. Null on failure. */
void *system_map(size_t bytes, int fd, size_t offset);
void system_unmap(void *memory, size_t bytes);

uint64_t system_limit(int resource);

/* Returns the mask to restore. Signals that report a fault stay unblocked. */
uint64_t system_block_signals(void);
void system_restore_signals(uint64_t mask);

/* Calls a function on another stack, whose top is aligned to 16 bytes. */
void system_call_on_stack(void (*function)(void *), void *argument, void *top);

/* Reads the start of a file as a string, which is empty on failure. Returns its length. */
size_t system_read_file(const char *path, char *text, size_t size);

struct system_mapping {
    uintptr_t start;
    uintptr_t end;
    uint64_t offset;
    uint64_t inode;
    const char *path;
};

/*
 * Calls `found` with the mapping that holds the address, if there is one. It reads /proc, since the
 * loader's own lists need a lock that a forked child or a signal handler may never get.
 */
void system_find_mapping(uintptr_t address,
                         void (*found)(void *context, const struct system_mapping *mapping),
                         void *context);

/* Parses digits of base 10 or 16, and steps over the one character that follows them. */
uint64_t system_parse_number(const char **text, unsigned base);
