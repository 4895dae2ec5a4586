/* Ranges of addresses with a value each: filled, sorted once, then searched. They may overlap. */
#pragma once

#include <stdint.h>

#include "shared/util/array.h"

struct span {
    uint64_t start;
    uint32_t size;
    uint32_t value;
};

typedef ARRAY(struct span) span_list;

/* Leaves out empty spans, and those at address 0, where linkers put what they have discarded. */
void spans_add(span_list *spans, uint64_t start, uint64_t size, uint32_t value);
void spans_sort(span_list *spans);

/* Returns the last of the spans that hold the address, which is the innermost, or null. */
const struct span *spans_find(const span_list *spans, uint64_t address);

size_t spans_memory(const span_list *spans);
