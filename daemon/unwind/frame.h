/* One frame's registers, and the memory that can be read while unwinding it. */
#pragma once

#include <string.h>

#include "daemon/unwind/processor.h"

struct frame {
    struct unwind_registers registers;
    uint64_t known; /* A bit for each register whose value was recovered. */
    /* It was stopped by the sample or by a signal, so its program counter is no return address. */
    bool is_interrupted;

    const uint8_t *stack;
    uint64_t stack_address;
    size_t stack_size;
};

static inline bool frame_get(const struct frame *frame, uint64_t number, uint64_t *value)
{
    if (number >= UNWIND_REGISTERS_MAX || !(frame->known & REGISTER_BIT(number)))
        return false;
    *value = frame->registers.values[number];
    return true;
}

static inline void frame_set(struct frame *frame, unsigned number, uint64_t value)
{
    frame->registers.values[number] = value;
    frame->known |= REGISTER_BIT(number);
}

static inline bool frame_read(const struct frame *frame, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - frame->stack_address;

    if (offset > frame->stack_size || frame->stack_size - offset < sizeof(*value))
        return false;
    memcpy(value, frame->stack + offset, sizeof(*value));
    return true;
}

/* Sets a register from memory, or makes it unknown. */
static inline void frame_load(struct frame *frame, unsigned number, uint64_t address)
{
    if (frame_read(frame, address, &frame->registers.values[number]))
        frame->known |= REGISTER_BIT(number);
    else
        frame->known &= ~REGISTER_BIT(number);
}
