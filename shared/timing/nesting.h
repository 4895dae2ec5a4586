/* Arranges a thread's timers as a tree, though each may have run inside several others. */
#pragma once

#include "shared/timing/sheet.h"

struct timing_line {
    uint32_t row;
    uint32_t depth; /* 0 outside all timers. */
};

typedef ARRAY(struct timing_line) timing_line_list;

/* Appends the tree's lines from the top. Every timer gets at least one, even if parents loop. */
void timing_nest(const struct timing_thread *thread, enum timing_method method,
                 timing_line_list *lines);
