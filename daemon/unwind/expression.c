/* DWARF's stack machine, less the branches, which compilers do not use to describe frames. */
#include "daemon/unwind/expression.h"

#include <dwarf.h>

#define VALUES_MAX 16

struct machine {
    const struct frame *frame;
    uint64_t cfa;
    uint64_t values[VALUES_MAX];
    size_t count;
    bool is_value;
};

static bool push(struct machine *machine, uint64_t value)
{
    if (machine->count == VALUES_MAX)
        return false;
    machine->values[machine->count++] = value;
    return true;
}

static bool pop(struct machine *machine, uint64_t *value)
{
    if (!machine->count)
        return false;
    *value = machine->values[--machine->count];
    return true;
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    uint64_t value;

    return frame_get(machine->frame, number, &value) && push(machine, value + offset);
}

static bool combine(struct machine *machine, uint8_t operation, uint64_t a, uint64_t b)
{
    switch (operation) {
    case DW_OP_plus:
        return push(machine, a + b);
    case DW_OP_minus:
        return push(machine, a - b);
    case DW_OP_mul:
        return push(machine, a * b);
    case DW_OP_and:
        return push(machine, a & b);
    case DW_OP_or:
        return push(machine, a | b);
    case DW_OP_xor:
        return push(machine, a ^ b);
    case DW_OP_shl:
        return push(machine, b < 64 ? a << b : 0);
    case DW_OP_shr:
        return push(machine, b < 64 ? a >> b : 0);
    case DW_OP_eq:
        return push(machine, a == b);
    case DW_OP_ne:
        return push(machine, a != b);
    case DW_OP_ge:
        return push(machine, (int64_t)a >= (int64_t)b);
    case DW_OP_gt:
        return push(machine, (int64_t)a > (int64_t)b);
    case DW_OP_le:
        return push(machine, (int64_t)a <= (int64_t)b);
    case DW_OP_lt:
        return push(machine, (int64_t)a < (int64_t)b);
    case DW_OP_swap:
        return push(machine, b) && push(machine, a);
    case DW_OP_over:
        return push(machine, a) && push(machine, b) && push(machine, a);
    default:
        return false;
    }
}

static bool execute(struct machine *machine, const Dwarf_Op *operation)
{
    uint64_t a;
    uint64_t b;

    switch (operation->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(machine, operation->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(machine, operation->number);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(machine, operation->atom - DW_OP_breg0, operation->number);
    case DW_OP_bregx:
        return push_register(machine, operation->number, operation->number2);
    case DW_OP_regx:
        machine->is_value = true;
        return push_register(machine, operation->number, 0);
    case DW_OP_call_frame_cfa:
        return push(machine, machine->cfa);
    case DW_OP_stack_value:
        machine->is_value = true;
        return true;
    case DW_OP_plus_uconst:
        return pop(machine, &a) && push(machine, a + operation->number);
    case DW_OP_deref:
        return pop(machine, &a) && frame_read(machine->frame, a, &b) && push(machine, b);
    case DW_OP_dup:
        return pop(machine, &a) && push(machine, a) && push(machine, a);
    case DW_OP_drop:
        return pop(machine, &a);
    default:
        return pop(machine, &b) && pop(machine, &a) && combine(machine, operation->atom, a, b);
    }
}

bool expression_evaluate(struct expression expression, const struct frame *frame, uint64_t cfa,
                         struct expression_result *result)
{
    struct machine machine = {.frame = frame, .cfa = cfa};

    for (size_t index = 0; index < expression.count; index++) {
        if (!execute(&machine, &expression.operations[index]))
            return false;
    }
    result->is_value = machine.is_value;
    return pop(&machine, &result->number);
}
