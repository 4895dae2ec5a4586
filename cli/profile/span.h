/* A stretch of time. */
#pragma once

#include "shared/util/array.h"
#include "shared/util/number.h"

struct span {
    uint64_t start_ns;
    uint64_t end_ns;
};

typedef ARRAY(struct span) span_list;

static inline uint64_t span_length_ns(struct span span)
{
    return subtract_capped(span.end_ns, span.start_ns);
}
