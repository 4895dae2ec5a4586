/* Lays a listing over a binary's code. A listing has no build id, and often no sizes. */
#pragma once

#include "daemon/symbols/elf_file.h"
#include "daemon/symbols/listing.h"
#include "daemon/symbols/spans.h"

/* Whether the listing's functions start and end where the binary's do. */
bool listed_code_fits(const struct listing *listing, struct elf_file *binary);
/* The same for the symbol table of a debug file that has no build id. */
bool listed_code_fits_debug_file(struct elf_file *debug, struct elf_file *binary);

/* Fills an empty list, in order. The values are indexes in the listing's functions. */
void listed_code_place(const struct listing *listing, struct elf_file *binary, span_list *spans);
