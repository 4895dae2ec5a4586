/* Where functions start and end according to .eh_frame, which stripping leaves alone. */
#pragma once

#include "daemon/symbols/elf_file.h"
#include "daemon/symbols/spans.h"

/* Fills an empty list, and sorts it. */
void extents_read(span_list *extents, struct elf_file *file);
