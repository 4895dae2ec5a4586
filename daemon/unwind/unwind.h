/* Turns registers and a copy of the stack into a call stack, from DWARF call-frame information. */
#pragma once

#include <stdbool.h>

#include "daemon/symbols/address_space.h"
#include "daemon/unwind/registers.h"

#define UNWIND_DEPTH_MAX 512

struct frame;
struct unwinder;

/* It is asked about code that has no call-frame information, and may change where that is shown. */
struct unwind_guide {
    const struct rule *(*find_rule)(struct unwind_guide *guide, struct frame *frame,
                                    struct code_location *location);
};

struct unwind_input {
    struct unwind_registers registers;
    const uint8_t *stack; /* From the stack pointer upward. */
    size_t stack_size;
    uint64_t unknown;           /* A bit for each register that has no value. */
    struct unwind_guide *guide; /* May be null. */
};

struct unwind_result {
    /* Innermost first. A caller's location lies inside its call instruction. */
    struct code_location frames[UNWIND_DEPTH_MAX];
    size_t count; /* At least 1. */
    bool cut; /* The outermost frame is not the entry of the program, a thread or a coroutine. */
};

/* It keeps the rules that it has compiled, for each binary. Destroy it before the binaries. */
struct unwinder *unwinder_create(void);
void unwinder_destroy(struct unwinder *unwinder);

/* For a thread of which only these two registers are known. */
void unwind_input_from_pointers(struct unwind_input *input, uint64_t stack_pointer,
                                uint64_t program_counter);

void unwind(struct unwinder *unwinder, const struct address_space *space,
            const struct unwind_input *input, struct unwind_result *result);
