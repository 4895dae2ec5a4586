/* What the unwinder asks of the file for its processor, which also implements registers.h. */
#pragma once

#include <stddef.h>

#include "daemon/unwind/registers.h"
#include "daemon/unwind/rule.h"

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

/* How much code before and after an address the functions below may read. */
#define CODE_REACH 256

/* Registers go by DWARF's numbers. */
struct processor {
    unsigned stack_pointer;
    unsigned frame_pointer;
    unsigned return_address;
    unsigned program_counter; /* The last register. */
    uint64_t preserved;       /* The registers that a function keeps for its caller. */
};

extern const struct processor processor;

/* Removes a signature from a return address. */
uint64_t processor_plain_address(uint64_t address);

/* Returns where the kernel saves a register, counted from the stack pointer at RULE_SIGNAL. */
uint64_t processor_signal_slot(unsigned number);

/* Returns RULE_SIGNAL, RULE_COROUTINE or RULE_NOT_CALLER; RULE_NONE if a call precedes `code`. */
enum rule_kind processor_classify_return(const uint8_t *code);

bool processor_is_signal_return(const uint8_t *code);

/*
 * Makes a rule for code that has no call-frame information, by following it to its return. It knows
 * only the instructions of the stubs that linkers and C libraries add, and fails on any other.
 */
bool processor_follow_stub(const uint8_t *code, struct rule *rule);

#define JIT_CODE_SIZE 8

/* How far a function with a frame pointer has got with its frame. */
enum jit_stage {
    JIT_BODY,          /* Nothing says that the frame pointer is not its own. */
    JIT_RECORD_STORED, /* The caller's frame pointer and the return address are at `offset`. */
    JIT_RETURN_STORED, /* Only the second is; the first is in its register. */
    JIT_UNCLEAR,
};

struct frame;

/* Knows the prologues and epilogues of HotSpot and V8. `offset` counts from the stack pointer. */
enum jit_stage processor_classify_jit(const uint8_t *code, const struct frame *frame,
                                      int32_t *offset);
