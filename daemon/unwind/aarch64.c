/* Registers, signal frames and stubs on aarch64. */
#include <asm/perf_regs.h>
#include <signal.h>
#include <string.h>
#include <sys/ucontext.h>

#include "daemon/unwind/frame.h"
#include "shared/util/macros.h"

#define STUB_STEPS_MAX 8
#define NOP 0xd503201f

/* DWARF, perf_event, ptrace and the signal frame all have the registers in this order. */
enum {
    X19 = 19,
    X29 = 29,
    X30,
    SP,
    PC
};

const struct processor processor = {
    .stack_pointer = SP,
    .frame_pointer = X29,
    .return_address = X30,
    .program_counter = PC,
    .preserved = REGISTER_BIT(X29 + 1) - REGISTER_BIT(X19),
};

uint64_t unwind_perf_register_mask(void)
{
    return REGISTER_BIT(PERF_REG_ARM64_PC + 1) - 1;
}

void unwind_registers_from_perf(struct unwind_registers *registers, const uint64_t *words)
{
    memcpy(registers->values, words, (PC + 1) * sizeof(*words));
}

void unwind_registers_from_ptrace(struct unwind_registers *registers,
                                  const struct user_regs_struct *traced)
{
    memcpy(registers->values, traced->regs, sizeof(traced->regs));
    registers->values[SP] = traced->sp;
    registers->values[PC] = traced->pc;
}

uint64_t unwind_program_counter(const struct unwind_registers *registers)
{
    return registers->values[PC];
}

uint64_t unwind_stack_pointer(const struct unwind_registers *registers)
{
    return registers->values[SP];
}

uint64_t processor_plain_address(uint64_t address)
{
    register uint64_t link __asm__("x30") = address;

    /* xpaclri, which needs no key, and does nothing without pointer authentication. */
    __asm__("hint #7" : "+r"(link));
    return link;
}

uint64_t processor_signal_slot(unsigned number)
{
    return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) + number * sizeof(uint64_t);
}

static uint32_t instruction_at(const uint8_t *code, ptrdiff_t index)
{
    uint32_t word;

    memcpy(&word, code + 4 * index, sizeof(word));
    return word;
}

bool processor_is_signal_return(const uint8_t *code)
{
    /* mov x8, #SYS_rt_sigreturn; svc #0 */
    return instruction_at(code, 0) == 0xd2801168 && instruction_at(code, 1) == 0xd4000001;
}

/* glibc's __startcontext: mov x0, x19; cbnz x0, setcontext (or cbz, over a jump there) */
static bool is_coroutine_return(const uint8_t *code)
{
    ptrdiff_t first = (instruction_at(code, 0) & 0xfffff01f) == NOP; /* Or bti. */

    return instruction_at(code, first) == 0xaa1303e0 &&
           (instruction_at(code, first + 1) & 0xfe00001f) == 0xb4000000;
}

enum rule_kind processor_classify_return(const uint8_t *code)
{
    uint32_t previous = instruction_at(code, -1);

    if (processor_is_signal_return(code))
        return RULE_SIGNAL;
    /* bl, or blr with or without authentication */
    if ((previous & 0xfc000000) == 0x94000000 || (previous & 0xfefff000) == 0xd63f0000)
        return RULE_NONE;
    return is_coroutine_return(code) ? RULE_COROUTINE : RULE_NOT_CALLER;
}

enum effect {
    UNKNOWN,
    PLAIN,
    PUSH_FRAME,
    POP_FRAME,
    TAIL_CALL,
    RETURN
};

static enum effect decode(uint32_t word)
{
    static const struct {
        uint32_t mask;
        uint32_t bits;
        enum effect effect;
    } instructions[] = {
        {0xfffff01f, 0xd503201f, PLAIN},      /* nop, bti, and signing or checking a pointer */
        {0x9f00001f, 0x90000010, PLAIN},      /* adrp x16, X */
        {0xffc003ff, 0xf9400211, PLAIN},      /* ldr x17, [x16, N] */
        {0xffc003ff, 0x91000210, PLAIN},      /* add x16, x16, N */
        {0xffffffff, 0x910003fd, PLAIN},      /* mov x29, sp */
        {0xfc000000, 0x94000000, PLAIN},      /* bl X */
        {0xffffffff, 0xa9bf7bfd, PUSH_FRAME}, /* stp x29, x30, [sp, -16]! */
        {0xffffffff, 0xa8c17bfd, POP_FRAME},  /* ldp x29, x30, [sp], 16 */
        {0xffffffff, 0xd61f0220, TAIL_CALL},  /* br x17 */
        {0xffffffff, 0xd65f03c0, RETURN},     /* ret */
    };

    for (size_t index = 0; index < LENGTH(instructions); index++) {
        if ((word & instructions[index].mask) == instructions[index].bits)
            return instructions[index].effect;
    }
    return UNKNOWN;
}

static bool finish_stub_rule(struct rule *rule, int frames_popped)
{
    *rule = (struct rule){.kind = RULE_OFFSETS, .cfa_register = SP};
    if (frames_popped != 1)
        return frames_popped == 0;
    rule->cfa_offset = 16;
    return rule_add_saved(rule, X29, -16) && rule_add_saved(rule, X30, -8);
}

bool processor_follow_stub(const uint8_t *code, struct rule *rule)
{
    int frames_popped = 0;

    for (ptrdiff_t index = 0; index < STUB_STEPS_MAX; index++) {
        switch (decode(instruction_at(code, index))) {
        case UNKNOWN:
            return false;
        case PLAIN:
            break;
        case PUSH_FRAME:
            frames_popped--;
            break;
        case POP_FRAME:
            frames_popped++;
            break;
        case TAIL_CALL:
            /* The PLT's header, which alone has this much padding, jumps with two words pushed. */
            if (instruction_at(code, index + 1) == NOP && instruction_at(code, index + 2) == NOP)
                return false;
            return finish_stub_rule(rule, frames_popped);
        case RETURN:
            return finish_stub_rule(rule, frames_popped);
        }
    }
    return false;
}

/*
 * Until a function has linked its frame, and again once it has unlinked it, the frame pointer is
 * its caller's. Only a return address that is both in x30 and in the frame's record rules that out.
 */
enum jit_stage processor_classify_jit(UNUSED const uint8_t *code, const struct frame *frame,
                                      int32_t *offset)
{
    uint64_t saved;

    *offset = 0;
    return frame_read(frame, frame->registers.values[X29] + 8, &saved) &&
                   saved == frame->registers.values[X30]
               ? JIT_BODY
               : JIT_UNCLEAR;
}
