/* Recovers the caller's registers, in one way for each kind of rule. */
#include "daemon/unwind/step.h"

#include "daemon/unwind/expression.h"

/* Completes a step out of a function that was called. */
static bool finish_return(struct frame *frame, uint64_t return_register, uint64_t stack_pointer)
{
    uint64_t old_stack_pointer = frame->registers.values[processor.stack_pointer];
    uint64_t address;

    /* Only a function that has called none can do without a frame. */
    if (!frame_get(frame, return_register, &address) || stack_pointer < old_stack_pointer ||
        (stack_pointer == old_stack_pointer && !frame->is_interrupted))
        return false;
    frame->known &= processor.preserved;
    frame->is_interrupted = false;
    frame_set(frame, processor.stack_pointer, stack_pointer);
    frame_set(frame, processor.program_counter, processor_plain_address(address));
    return true;
}

/*
 * Compilers do not say that an epilogue has popped a register. It shows in a slot that is no longer
 * part of the frame, and so may not be in the copy. The register then has the caller's value.
 */
static bool is_popped(const struct frame *frame, unsigned number, uint64_t slot, uint64_t cfa)
{
    return frame->is_interrupted && number != processor.program_counter &&
           (slot < frame->registers.values[processor.stack_pointer] || slot >= cfa);
}

static bool step_by_offsets(struct frame *frame, const struct rule *rule)
{
    uint64_t cfa;

    if (!frame_get(frame, rule->cfa_register, &cfa))
        return false;
    cfa += (uint64_t)rule->cfa_offset;
    /* Where this is also the return register, the old value must not pass for the new one. */
    frame->known &= ~REGISTER_BIT(processor.program_counter);
    for (size_t index = 0; index < rule->saved_count; index++) {
        unsigned number = rule->saved_registers[index];
        uint64_t slot = cfa + (uint64_t)rule->saved_offsets[index];

        if (!is_popped(frame, number, slot, cfa))
            frame_load(frame, number, slot);
    }
    return finish_return(frame, processor.return_address, cfa);
}

static void recover_register(struct frame *caller, const struct frame *frame, Dwarf_Frame *row,
                             unsigned number, uint64_t cfa)
{
    Dwarf_Op storage[3];
    struct expression expression;
    struct expression_result result;

    if (dwarf_frame_register(row, (int)number, storage, &expression.operations,
                             &expression.count) != 0 ||
        (expression.count && !expression_evaluate(expression, frame, cfa, &result))) {
        caller->known &= ~REGISTER_BIT(number);
        return;
    }
    if (!expression.count)
        return;

    /* In longjmp() and its like, the CFA is a buffer of registers and bounds no frame. */
    bool bounds_frame = caller->registers.values[processor.stack_pointer] == cfa;
    if (result.is_value)
        frame_set(caller, number, result.number);
    else if (number == processor.stack_pointer || !bounds_frame ||
             !is_popped(frame, number, result.number, cfa))
        frame_load(caller, number, result.number);
}

static bool step_by_expressions(struct frame *frame, Dwarf_Frame *row)
{
    struct expression expression;
    struct expression_result cfa;
    bool is_signal = false;
    int return_register = dwarf_frame_info(row, NULL, NULL, &is_signal);

    if (dwarf_frame_cfa(row, &expression.operations, &expression.count) != 0 ||
        !expression_evaluate(expression, frame, 0, &cfa))
        return false;

    struct frame callee = *frame;
    /* The code that returns from a signal has no epilogue. */
    callee.is_interrupted &= !is_signal;
    frame->known &= ~REGISTER_BIT(processor.program_counter);
    frame_set(frame, processor.stack_pointer, cfa.number);
    recover_register(frame, &callee, row, processor.stack_pointer, cfa.number);
    for (unsigned number = 0; number <= processor.program_counter; number++) {
        if (number != processor.stack_pointer)
            recover_register(frame, &callee, row, number, cfa.number);
    }

    uint64_t stack_pointer;
    uint64_t address;
    if (!frame_get(frame, processor.stack_pointer, &stack_pointer) ||
        !frame_get(frame, (uint64_t)return_register, &address))
        return false;
    if (is_signal) {
        frame_set(frame, processor.program_counter, address);
        frame->is_interrupted = true;
        return true;
    }
    frame_set(frame, processor.stack_pointer, unwind_stack_pointer(&callee.registers));
    return finish_return(frame, (uint64_t)return_register, stack_pointer);
}

static bool step_over_signal(struct frame *frame)
{
    uint64_t base = frame->registers.values[processor.stack_pointer];

    for (unsigned number = 0; number <= processor.program_counter; number++) {
        uint64_t value;

        if (!frame_read(frame, base + processor_signal_slot(number), &value))
            return false;
        frame_set(frame, number, value);
    }
    frame->is_interrupted = true;
    return true;
}

bool step_to_caller(struct frame *frame, const struct rule *rule)
{
    switch (rule->kind) {
    case RULE_OFFSETS:
        return step_by_offsets(frame, rule);
    case RULE_EXPRESSIONS:
        return step_by_expressions(frame, rule->row);
    case RULE_SIGNAL:
        return step_over_signal(frame);
    default:
        return false;
    }
}
