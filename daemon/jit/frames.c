/* A frame's record is two words: the caller's frame pointer, and above it the return address. */
#include "daemon/jit/frames.h"

#include <sys/uio.h>

#define RECORD_SIZE 16
#define WORD_SIZE 8
#define SEARCH_BYTES_MAX 4096

/* The record lies `offset` above a register. */
static struct rule record_rule(unsigned base, int32_t offset, bool has_frame_pointer)
{
    struct rule rule = {RULE_OFFSETS, (uint8_t)base, .cfa_offset = offset + RECORD_SIZE};

    rule_add_saved(&rule, processor.return_address, -WORD_SIZE);
    if (has_frame_pointer)
        rule_add_saved(&rule, processor.frame_pointer, -RECORD_SIZE);
    return rule;
}

/* The return address is all that is on the stack. */
static struct rule frameless_rule(void)
{
    return record_rule(processor.stack_pointer, -WORD_SIZE, false);
}

static bool calls_push(void)
{
    return processor.return_address == processor.program_counter;
}

/* Its frame has the size of a record in all versions, but only some set the frame pointer. */
struct rule jit_trampoline_rule(const struct frame *frame)
{
    uint64_t stack_pointer = unwind_stack_pointer(&frame->registers);
    uint64_t frame_pointer = 0;

    frame_get(frame, processor.frame_pointer, &frame_pointer);

    bool is_linked = frame_pointer == stack_pointer;
    if (!calls_push() && frame->is_interrupted && !is_linked)
        return (struct rule){.kind = RULE_NONE};
    if (stack_pointer % RECORD_SIZE)
        return frameless_rule();
    return record_rule(processor.stack_pointer, 0, is_linked || !calls_push());
}

static bool holds_code_address(const struct frame *frame, const struct address_space *space,
                               uint64_t slot)
{
    uint64_t word;

    return frame_read(frame, slot, &word) && address_space_locate(space, word).binary;
}

/* Were the frame pointer still the caller's, the return address would lie below it. */
static bool is_surely_linked(const struct frame *frame, const struct address_space *space,
                             uint64_t stack_pointer, uint64_t frame_pointer)
{
    if (!calls_push() || frame_pointer - stack_pointer - 1 >= SEARCH_BYTES_MAX)
        return false;
    for (uint64_t slot = stack_pointer; slot < frame_pointer; slot += WORD_SIZE) {
        if (holds_code_address(frame, space, slot))
            return false;
    }
    return true;
}

static bool read_code(pid_t pid, uint64_t address, uint8_t *code)
{
    struct iovec here = {code, JIT_CODE_SIZE};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's address. */
    struct iovec there = {(void *)address, JIT_CODE_SIZE};

    return process_vm_readv(pid, &here, 1, &there, 1, 0) == JIT_CODE_SIZE;
}

/* A sample may catch a function before it has linked its frame, or after it has unlinked it. */
static struct rule interrupted_rule(const struct frame *frame, const struct address_space *space,
                                    pid_t pid, enum runtime runtime)
{
    uint64_t stack_pointer = unwind_stack_pointer(&frame->registers);
    uint64_t frame_pointer = frame->registers.values[processor.frame_pointer];
    struct rule linked = record_rule(processor.frame_pointer, 0, true);
    uint8_t code[JIT_CODE_SIZE];
    int32_t offset = 0;

    /* HotSpot's compilers keep the stack aligned wherever there is a frame. */
    if (calls_push() && runtime == RUNTIME_JAVA && stack_pointer % RECORD_SIZE &&
        holds_code_address(frame, space, stack_pointer))
        return frameless_rule();
    if (!read_code(pid, unwind_program_counter(&frame->registers), code))
        return is_surely_linked(frame, space, stack_pointer, frame_pointer)
                   ? linked
                   : (struct rule){.kind = RULE_NONE};

    switch (processor_classify_jit(code, frame, &offset)) {
    case JIT_RECORD_STORED:
        return record_rule(processor.stack_pointer, offset, true);
    case JIT_RETURN_STORED:
        return record_rule(processor.stack_pointer, offset, false);
    case JIT_UNCLEAR:
        return (struct rule){.kind = RULE_NONE};
    case JIT_BODY:
        break;
    }
    /* V8 has no such rule of alignment, and many functions with no frame. */
    if (runtime != RUNTIME_JAVA && holds_code_address(frame, space, stack_pointer))
        return (struct rule){.kind = RULE_NONE};
    return linked;
}

struct rule jit_linked_rule(struct frame *frame, const struct address_space *space, pid_t pid,
                            enum runtime runtime)
{
    uint64_t frame_pointer;

    if (!frame_get(frame, processor.frame_pointer, &frame_pointer))
        return (struct rule){.kind = RULE_NONE};

    struct rule rule = frame->is_interrupted ? interrupted_rule(frame, space, pid, runtime)
                                             : record_rule(processor.frame_pointer, 0, true);
    if (rule.cfa_register == processor.frame_pointer &&
        (frame_pointer % WORD_SIZE || frame_pointer < unwind_stack_pointer(&frame->registers)))
        return (struct rule){.kind = RULE_NONE};
    frame->known &= ~processor.preserved | REGISTER_BIT(processor.frame_pointer);
    return rule;
}
