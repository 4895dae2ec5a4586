/* Evaluates the DWARF expressions of call-frame information, as libdw hands them out. */
#pragma once

#include "daemon/unwind/frame.h"

struct expression {
    Dwarf_Op *operations;
    size_t count;
};

struct expression_result {
    uint64_t number;
    bool is_value; /* Otherwise it is the address of the value. */
};

/* Fails on an unknown operation or register, and on memory outside the copy of the stack. */
bool expression_evaluate(struct expression expression, const struct frame *frame, uint64_t cfa,
                         struct expression_result *result);
