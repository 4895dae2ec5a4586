/* Finds a binary's separate debug file, on this machine alone. */
#pragma once

#include "daemon/symbols/binary_private.h"

/* Returns null if there is none. `is_installed` tells whether it is under /usr/lib/debug. */
struct elf_file *debug_file_open(const struct binary *binary, bool *is_installed);
