/* Registers, signal frames and stubs on x86-64. */
#include <asm/perf_regs.h>
#include <string.h>
#include <sys/ucontext.h>

#include "daemon/unwind/processor.h"
#include "shared/util/macros.h"

#define STUB_STEPS_MAX 32
#define INSTRUCTION_SIZE_MAX 15
#define ENDBR64 "\xf3\x0f\x1e\xfa"

#define STARTS_WITH(code, bytes) (memcmp(code, bytes, sizeof(bytes) - 1) == 0)

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    RIP
};

const struct processor processor = {
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .return_address = RIP,
    .program_counter = RIP,
    .preserved = REGISTER_BIT(RBX) | REGISTER_BIT(RBP) | REGISTER_BIT(R12) | REGISTER_BIT(R13) |
                 REGISTER_BIT(R14) | REGISTER_BIT(R15),
};

uint64_t unwind_perf_register_mask(void)
{
    return (REGISTER_BIT(PERF_REG_X86_IP + 1) - REGISTER_BIT(PERF_REG_X86_AX)) |
           (REGISTER_BIT(PERF_REG_X86_R15 + 1) - REGISTER_BIT(PERF_REG_X86_R8));
}

void unwind_registers_from_perf(struct unwind_registers *registers, const uint64_t *words)
{
    static const uint8_t order[] = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP,
                                    R8,  R9,  R10, R11, R12, R13, R14, R15};

    *registers = (struct unwind_registers){0};
    for (size_t index = 0; index < LENGTH(order); index++)
        registers->values[order[index]] = words[index];
}

void unwind_registers_from_ptrace(struct unwind_registers *registers,
                                  const struct user_regs_struct *traced)
{
    *registers = (struct unwind_registers){
        {traced->rax, traced->rdx, traced->rcx, traced->rbx, traced->rsi, traced->rdi, traced->rbp,
         traced->rsp, traced->r8, traced->r9, traced->r10, traced->r11, traced->r12, traced->r13,
         traced->r14, traced->r15, traced->rip}};
}

uint64_t unwind_program_counter(const struct unwind_registers *registers)
{
    return registers->values[RIP];
}

uint64_t unwind_stack_pointer(const struct unwind_registers *registers)
{
    return registers->values[RSP];
}

uint64_t processor_plain_address(uint64_t address)
{
    return address;
}

uint64_t processor_signal_slot(unsigned number)
{
    static const uint8_t slots[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                    REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                    REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};

    return offsetof(ucontext_t, uc_mcontext.gregs) + slots[number] * sizeof(greg_t);
}

bool processor_is_signal_return(const uint8_t *code)
{
    /* mov $SYS_rt_sigreturn,%rax; syscall */
    return STARTS_WITH(code, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05");
}

/* glibc's __start_context: mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi */
static bool is_coroutine_return(const uint8_t *code)
{
    if (STARTS_WITH(code, ENDBR64))
        code += strlen(ENDBR64);
    return STARTS_WITH(code, "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff");
}

static bool follows_call(const uint8_t *code)
{
    /* An indirect call is 0xff, a ModRM byte with 2 in its middle, and up to five more bytes. */
    for (int size = 2; size <= 7; size++) {
        if (code[-size] == 0xff && (code[1 - size] & 0x38) == 0x10)
            return true;
    }
    return code[-5] == 0xe8;
}

enum rule_kind processor_classify_return(const uint8_t *code)
{
    if (processor_is_signal_return(code))
        return RULE_SIGNAL;
    if (is_coroutine_return(code))
        return RULE_COROUTINE;
    return follows_call(code) ? RULE_NONE : RULE_NOT_CALLER;
}

enum effect {
    PLAIN,
    GROW,
    SHRINK,
    POP_RBP,
    BRANCH,
    SHORT_JUMP,
    JUMP,
    TAIL_CALL,
    RETURN
};

struct instruction {
    const char *start;
    uint8_t size;
    uint8_t effect;
};

static const struct instruction stub_instructions[] = {
    {ENDBR64, 4, PLAIN},
    {"\x48\x8d\x3d", 7, PLAIN},      /* lea X(%rip),%rdi */
    {"\x48\x8d\x35", 7, PLAIN},      /* lea X(%rip),%rsi */
    {"\x48\x8d\x05", 7, PLAIN},      /* lea X(%rip),%rax */
    {"\x48\x8b\x05", 7, PLAIN},      /* mov X(%rip),%rax */
    {"\x48\x8b\x3d", 7, PLAIN},      /* mov X(%rip),%rdi */
    {"\x48\x83\x3d", 8, PLAIN},      /* cmpq $N,X(%rip) */
    {"\x80\x3d", 7, PLAIN},          /* cmpb $N,X(%rip) */
    {"\xc6\x05", 7, PLAIN},          /* movb $N,X(%rip) */
    {"\xb8", 5, PLAIN},              /* mov $N,%eax */
    {"\xbe", 5, PLAIN},              /* mov $N,%esi */
    {"\xbf", 5, PLAIN},              /* mov $N,%edi */
    {"\x48\xc7\xc0", 7, PLAIN},      /* mov $N,%rax */
    {"\x48\x3d", 6, PLAIN},          /* cmp $N,%rax */
    {"\x48\x81\xee", 7, PLAIN},      /* sub $N,%rsi */
    {"\x48\x39\xf8", 3, PLAIN},      /* cmp %rdi,%rax */
    {"\x48\x85\xc0", 3, PLAIN},      /* test %rax,%rax */
    {"\x48\x29\xfe", 3, PLAIN},      /* sub %rdi,%rsi */
    {"\x48\x89\xf0", 3, PLAIN},      /* mov %rsi,%rax */
    {"\x48\xc1\xee", 4, PLAIN},      /* shr $N,%rsi */
    {"\x48\xc1\xf8", 4, PLAIN},      /* sar $N,%rax */
    {"\x48\x01\xc6", 3, PLAIN},      /* add %rax,%rsi */
    {"\x48\xd1\xfe", 3, PLAIN},      /* sar %rsi */
    {"\x48\x89\xe5", 3, PLAIN},      /* mov %rsp,%rbp */
    {"\x0f\x05", 2, PLAIN},          /* syscall */
    {"\xff\xd0", 2, PLAIN},          /* call *%rax */
    {"\xe8", 5, PLAIN},              /* call X */
    {"\x55", 1, GROW},               /* push %rbp */
    {"\x48\x83\xec\x08", 4, GROW},   /* sub $8,%rsp */
    {"\x48\x83\xc4\x08", 4, SHRINK}, /* add $8,%rsp */
    {"\x5d", 1, POP_RBP},            /* pop %rbp */
    {"\x74", 2, BRANCH},             /* je X */
    {"\x75", 2, BRANCH},             /* jne X */
    {"\x7c", 2, BRANCH},             /* jl X */
    {"\xeb", 2, SHORT_JUMP},         /* jmp X */
    {"\xe9", 5, JUMP},               /* jmp X */
    {"\xff\x25", 6, TAIL_CALL},      /* jmp *X(%rip) */
    {"\xf2\xff\x25", 7, TAIL_CALL},  /* bnd jmp *X(%rip) */
    {"\xc3", 1, RETURN},             /* ret */
};

static const struct instruction *decode(const uint8_t *code)
{
    for (size_t index = 0; index < LENGTH(stub_instructions); index++) {
        const struct instruction *instruction = &stub_instructions[index];

        if (memcmp(code, instruction->start, strlen(instruction->start)) == 0)
            return instruction;
    }
    return NULL;
}

/* `popped` is how far the stack pointer rises before the return, and rbp's slot is as far up. */
static bool finish_stub_rule(struct rule *rule, int32_t popped, int32_t rbp_slot)
{
    *rule = (struct rule){.kind = RULE_OFFSETS, .cfa_register = RSP, .cfa_offset = popped + 8};
    return popped >= 0 && rule_add_saved(rule, RIP, -8) &&
           (rbp_slot < 0 || rule_add_saved(rule, RBP, rbp_slot - rule->cfa_offset));
}

static bool follow_path(const uint8_t *code, bool takes_branches, struct rule *rule)
{
    int64_t at = 0;
    int32_t popped = 0;
    int32_t rbp_slot = -1;

    for (int step = 0; step < STUB_STEPS_MAX; step++) {
        bool in_reach = at >= -CODE_REACH && at <= CODE_REACH - INSTRUCTION_SIZE_MAX;
        const struct instruction *instruction = in_reach ? decode(code + at) : NULL;
        int32_t distance;

        if (!instruction)
            return false;
        at += instruction->size;
        switch (instruction->effect) {
        case GROW:
            popped -= 8;
            break;
        case POP_RBP:
            rbp_slot = popped;
            popped += 8;
            break;
        case SHRINK:
            popped += 8;
            break;
        case BRANCH:
            at += takes_branches ? (int8_t)code[at - 1] : 0;
            break;
        case SHORT_JUMP:
            at += (int8_t)code[at - 1];
            break;
        case JUMP:
            memcpy(&distance, code + at - sizeof(distance), sizeof(distance));
            at += distance;
            break;
        case TAIL_CALL:
        case RETURN:
            return finish_stub_rule(rule, popped, rbp_slot);
        default:
            break;
        }
    }
    return false;
}

bool processor_follow_stub(const uint8_t *code, struct rule *rule)
{
    /* Every path that returns gives the same answer. */
    return follow_path(code, true, rule) || follow_path(code, false, rule);
}

/* Reads the number that follows one of two forms of an instruction, as a byte or as four. */
static bool read_operand(const uint8_t *code, const char *narrow, const char *wide, int32_t *number)
{
    if (memcmp(code, narrow, strlen(narrow)) == 0)
        *number = code[strlen(narrow)];
    else if (memcmp(code, wide, strlen(wide)) == 0)
        memcpy(number, code + strlen(wide), sizeof(*number));
    else
        return false;
    return *number >= 0 && *number <= INT16_MAX;
}

enum jit_stage processor_classify_jit(const uint8_t *code, UNUSED const struct frame *frame,
                                      int32_t *offset)
{
    *offset = -8;
    /* push %rbp, or ret */
    if (*code == 0x55 || *code == 0xc3 || *code == 0xc2)
        return JIT_RETURN_STORED;
    /* HotSpot's C2 may do without a push: mov %rbp,N(%rsp); mov %rsp,%rbp; add $N,%rbp */
    if (read_operand(code, "\x48\x89\x6c\x24", "\x48\x89\xac\x24", offset))
        return JIT_RETURN_STORED;

    bool links = STARTS_WITH(code, "\x48\x8b\xec") || STARTS_WITH(code, "\x48\x89\xe5");
    if (!links && read_operand(code, "\x48\x83\xc5", "\x48\x81\xc5", offset))
        return JIT_RECORD_STORED;
    if (links && STARTS_WITH(code + 3, "\x48\x81\xc5"))
        return JIT_UNCLEAR;
    *offset = links && STARTS_WITH(code + 3, "\x48\x83\xc5") ? code[6] : 0;
    return links ? JIT_RECORD_STORED : JIT_BODY;
}
