/* How the sums of a tally tell of files. */
#pragma once

#include <stdint.h>

/* As perfd.v1.IoTotal.Operation, which explains them. */
enum io_operation {
    IO_OTHER,
    IO_READ,
    IO_WRITE,
    IO_TINY_READ,
    IO_TINY_WRITE,
    IO_OPERATION_COUNT,
};

/* A transfer of less than this is tiny. */
#define IO_TINY_BYTES 1024

/* The key of a SUM_IO. The file is a NAME_FILE, or NAME_OTHER. */
static inline uint64_t io_key(uint32_t file, enum io_operation operation)
{
    return (uint64_t)operation << 32 | file;
}
