/* Runs a function's entry in .eh_frame, for the two registers that a walk of the stack needs. */
#include "agent/heap/cfi.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#ifdef __x86_64__
#define STACK_POINTER 7
#define FRAME_POINTER 6
#else
#define STACK_POINTER 31
#define FRAME_POINTER 29
#endif

#define REMEMBERED_MAX 4

/* DWARF's numbers. The first three operations have an operand in their low six bits. */
enum {
    CFA_ADVANCE = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_NOP = 0,
    CFA_ADVANCE_1 = 2,
    CFA_ADVANCE_2 = 3,
    CFA_ADVANCE_4 = 4,
    CFA_OFFSET_EXTENDED = 5,
    CFA_RESTORE_EXTENDED = 6,
    CFA_UNDEFINED = 7,
    CFA_SAME_VALUE = 8,
    CFA_REGISTER = 9,
    CFA_REMEMBER = 0xa,
    CFA_RECALL = 0xb,
    CFA_DEFINE = 0xc,
    CFA_DEFINE_REGISTER = 0xd,
    CFA_DEFINE_OFFSET = 0xe,
    CFA_DEFINE_EXPRESSION = 0xf,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_SIGNED = 0x11,
    CFA_SIGN_RETURN = 0x2d,
    CFA_ARGUMENTS_SIZE = 0x2e,

    OP_DEREFERENCE = 6,
    OP_FROM_FRAME_POINTER = 0x70 + FRAME_POINTER,

    ENCODING_4_BYTES = 0x03,
    ENCODING_4_BYTES_FROM_HERE = 0x1b,
    ENCODING_4_BYTES_FROM_HEADER = 0x3b,
};

/* In place of a register's offset. */
enum {
    UNCHANGED = 0,
    UNDEFINED = 1,
    AT_FRAME_POINTER = 2,
    ELSEWHERE = 3,
};

#define CFA_IS_REALIGNED UINT32_MAX
#define CFA_IS_UNKNOWN (UINT32_MAX - 1)

struct row {
    uint32_t cfa_register;
    int32_t cfa_offset;
    int32_t return_offset;
    int32_t frame_offset;
};

struct machine {
    const uint8_t *next;
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_register;
    uintptr_t address;
    struct row row;
    struct row initial;
    struct row remembered[REMEMBERED_MAX];
    size_t remembered_count;
};

/* Both processors store the low byte first. */
static uint32_t read_fixed(const uint8_t **next, size_t size)
{
    uint32_t value = 0;

    memcpy(&value, *next, size);
    *next += size;
    return value;
}

static int32_t read_at(const uint8_t *place)
{
    return (int32_t)read_fixed(&place, 4);
}

static uint64_t read_number(const uint8_t **next, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;

    do {
        byte = *(*next)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80 && shift < 63);
    return is_signed && byte & 0x40 ? value | UINT64_MAX << shift : value;
}

static uint64_t operand(struct machine *machine)
{
    return read_number(&machine->next, false);
}

static void set_register(struct machine *machine, uint64_t number, int32_t offset)
{
    if (number == machine->return_register)
        machine->row.return_offset = offset;
    else if (number == FRAME_POINTER)
        machine->row.frame_offset = offset;
}

static void save_register(struct machine *machine, uint64_t number, bool is_signed)
{
    int32_t offset = (int32_t)(read_number(&machine->next, is_signed) * machine->data_factor);

    set_register(machine, number, offset < 0 ? offset : ELSEWHERE);
}

static void restore_register(struct machine *machine, uint64_t number)
{
    set_register(machine, number,
                 number == FRAME_POINTER ? machine->initial.frame_offset
                                         : machine->initial.return_offset);
}

/* Knows the expressions of a function that GCC has realigned: frame pointer, offset, suffix. */
static bool read_expression(struct machine *machine, bool dereferences, int32_t *offset)
{
    uint64_t size = operand(machine);
    const uint8_t *next = machine->next;

    machine->next += size;
    if (size < 2 || *next++ != OP_FROM_FRAME_POINTER)
        return false;
    *offset = (int32_t)read_number(&next, true);
    return next + dereferences == machine->next && (!dereferences || *next == OP_DEREFERENCE);
}

/* The operations that say where a register is. Like the next, it fails for an unknown one. */
static bool execute_for_register(struct machine *machine, uint8_t byte)
{
    uint64_t number = byte & 0x3f;
    int32_t offset = 0;

    switch (byte & 0xc0 ?: byte) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_SIGNED:
        number = operand(machine);
        __attribute__((fallthrough));
    case CFA_OFFSET:
        save_register(machine, number, byte == CFA_OFFSET_SIGNED);
        return true;
    case CFA_RESTORE:
    case CFA_RESTORE_EXTENDED:
        restore_register(machine, byte == CFA_RESTORE_EXTENDED ? operand(machine) : number);
        return true;
    case CFA_UNDEFINED:
    case CFA_SAME_VALUE:
        set_register(machine, operand(machine), byte == CFA_UNDEFINED ? UNDEFINED : UNCHANGED);
        return true;
    case CFA_REGISTER:
        set_register(machine, operand(machine), ELSEWHERE);
        __attribute__((fallthrough));
    case CFA_ARGUMENTS_SIZE:
        operand(machine);
        return true;
    case CFA_EXPRESSION:
        number = operand(machine);
        set_register(machine, number,
                     read_expression(machine, false, &offset) && !offset ? AT_FRAME_POINTER
                                                                         : ELSEWHERE);
        return true;
    default:
        return false;
    }
}

/* Returns false for an operation that it does not know. */
static bool execute(struct machine *machine)
{
    uint8_t byte = *machine->next++;
    uint64_t number = byte & 0x3f;
    struct row *row = &machine->row;

    switch (byte & 0xc0 ?: byte) {
    case CFA_ADVANCE_1:
    case CFA_ADVANCE_2:
    case CFA_ADVANCE_4:
        number = read_fixed(&machine->next, 1U << (byte - CFA_ADVANCE_1));
        __attribute__((fallthrough));
    case CFA_ADVANCE:
        machine->address += number * machine->code_factor;
        return true;
    case CFA_REMEMBER:
        if (machine->remembered_count == REMEMBERED_MAX)
            return false;
        machine->remembered[machine->remembered_count++] = *row;
        return true;
    case CFA_RECALL:
        if (machine->remembered_count == 0)
            return false;
        *row = machine->remembered[--machine->remembered_count];
        return true;
    case CFA_DEFINE:
        row->cfa_register = (uint32_t)operand(machine);
        __attribute__((fallthrough));
    case CFA_DEFINE_OFFSET:
        row->cfa_offset = (int32_t)operand(machine);
        return true;
    case CFA_DEFINE_REGISTER:
        row->cfa_register = (uint32_t)operand(machine);
        return true;
    case CFA_DEFINE_EXPRESSION:
        row->cfa_register =
            read_expression(machine, true, &row->cfa_offset) ? CFA_IS_REALIGNED : CFA_IS_UNKNOWN;
        return true;
    case CFA_NOP:
    case CFA_SIGN_RETURN:
        return true;
    default:
        return execute_for_register(machine, byte);
    }
}

/* Runs the rest of an entry, until the row holds for the address. */
static bool run(struct machine *machine, const uint8_t *entry, uintptr_t address)
{
    const uint8_t *end = entry + 4 + read_at(entry);

    while (machine->next < end && machine->address <= address) {
        if (!execute(machine))
            return false;
    }
    return true;
}

/* Accepts what the compilers of small and medium code models write, and no signal's frame. */
static bool read_augmentation(struct machine *machine, const char *letters)
{
    uint64_t size = operand(machine);
    const uint8_t *data = machine->next;
    bool is_usual = false;

    machine->next += size;
    for (; *letters; letters++) {
        if (*letters == 'R')
            is_usual = *data++ == ENCODING_4_BYTES_FROM_HERE;
        else if (*letters == 'P')
            data += (*data & 7) == ENCODING_4_BYTES ? 1 + 4 : 1 + 8;
        else if (*letters == 'L')
            data++;
        else if (*letters != 'B')
            return false;
    }
    return is_usual;
}

/* Reads the entry that several functions have in common. */
static bool start(struct machine *machine, const uint8_t *common)
{
    const char *letters = (const char *)common + 9;

    if (*letters != 'z')
        return false;
    machine->next = (const uint8_t *)letters + strlen(letters) + 1;
    machine->code_factor = operand(machine);
    machine->data_factor = (int64_t)read_number(&machine->next, true);
    machine->return_register = operand(machine);
    if (!read_augmentation(machine, letters + 1) || !run(machine, common, UINTPTR_MAX))
        return false;
    machine->initial = machine->row;
    return true;
}

/* Returns the entry of the last function that starts at or before the address, or null. */
static const uint8_t *find_entry(const uint8_t *header, uintptr_t address)
{
    static const uint8_t usual[] = {1, ENCODING_4_BYTES_FROM_HERE, ENCODING_4_BYTES,
                                    ENCODING_4_BYTES_FROM_HEADER};
    const uint8_t *table = header + 12;
    size_t low = 0;

    if (memcmp(header, usual, sizeof(usual)) != 0)
        return NULL;
    for (size_t high = (uint32_t)read_at(header + 8); low < high;) {
        size_t middle = (low + high) / 2;

        if ((uintptr_t)(header + read_at(table + 8 * middle)) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? header + read_at(table + 8 * low - 4) : NULL;
}

static struct step step_of(const struct row *row)
{
    struct step step = {STEP_UNKNOWN, row->cfa_offset, row->return_offset, row->frame_offset};

    if (row->return_offset == UNDEFINED)
        step.kind = STEP_OUTERMOST;
    else if (row->return_offset >= 0)
        step.kind = STEP_UNKNOWN;
    else if (row->cfa_register == CFA_IS_REALIGNED && row->frame_offset == AT_FRAME_POINTER)
        step.kind = STEP_REALIGNED;
    else if (row->cfa_register == STACK_POINTER && row->frame_offset <= 0)
        step.kind = STEP_FROM_STACK_POINTER;
    else if (row->cfa_register == FRAME_POINTER && row->frame_offset <= 0)
        step.kind = STEP_FROM_FRAME_POINTER;
    return step;
}

struct step cfi_find_step(const uint8_t *header, uintptr_t address)
{
    /* An entry starts with its size, the way back to the common one, and its code's extent. */
    const uint8_t *entry = find_entry(header, address);
    struct machine machine = {.row.cfa_register = CFA_IS_UNKNOWN};

    if (!entry || read_at(entry) <= 0 || !start(&machine, entry + 4 - read_at(entry + 4)))
        return (struct step){0};
    machine.address = (uintptr_t)(entry + 8 + read_at(entry + 8));
    if (address - machine.address >= (uint32_t)read_at(entry + 12))
        return (struct step){0};
    machine.next = entry + 16;

    uint64_t augmentation_size = operand(&machine);
    machine.next += augmentation_size;
    return run(&machine, entry, address) ? step_of(&machine.row) : (struct step){0};
}
