/* The registers that unwinding needs: all that the daemon knows about a particular processor. */
#pragma once

#include <stdint.h>
#include <sys/user.h>

#define UNWIND_REGISTERS_MAX 33

/* Indexed by DWARF's numbers, with the program counter last. */
struct unwind_registers {
    uint64_t values[UNWIND_REGISTERS_MAX];
};

/* For perf_event_attr.sample_regs_user. A sample has one word for each bit. */
uint64_t unwind_perf_register_mask(void);

void unwind_registers_from_perf(struct unwind_registers *registers, const uint64_t *words);
void unwind_registers_from_ptrace(struct unwind_registers *registers,
                                  const struct user_regs_struct *traced);

uint64_t unwind_program_counter(const struct unwind_registers *registers);
uint64_t unwind_stack_pointer(const struct unwind_registers *registers);
