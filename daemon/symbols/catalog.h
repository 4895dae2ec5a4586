/* All that can be said about the addresses of one binary. Each table is read when first needed. */
#pragma once

#include "daemon/symbols/binary_private.h"
#include "daemon/symbols/description.h"

struct catalog;

/* The binary must have content. */
struct catalog *catalog_create(const struct binary *binary);
void catalog_destroy(struct catalog *catalog);
size_t catalog_memory(const struct catalog *catalog);

/* `demand` is how many addresses of the binary have been asked for, which decides what to load. */
struct description catalog_describe(struct catalog *catalog, uint64_t offset, uint64_t demand);
