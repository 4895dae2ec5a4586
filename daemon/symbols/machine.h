/* All that reading binaries knows about a particular processor. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MACHINE_CODE_SIZE 16

extern const unsigned machine_elf_number;

/* Whether a relocation of this type can fill the slot of a PLT entry. */
bool machine_fills_slot(uint64_t type);

/* If the code at `address` is a PLT entry, finds the address of the slot that it jumps through. */
bool machine_decode_plt_entry(const uint8_t code[MACHINE_CODE_SIZE], uint64_t address,
                              uint64_t *slot);

/* If the code at `address` starts with a plain jump, finds its target. */
bool machine_decode_jump(const uint8_t code[MACHINE_CODE_SIZE], uint64_t address, uint64_t *target);
