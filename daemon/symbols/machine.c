/* Decodes the few instructions that stubs are made of. */
#include "daemon/symbols/machine.h"

#include <elf.h>
#include <string.h>

static uint32_t word_at(const uint8_t *code)
{
    uint32_t word;

    memcpy(&word, code, sizeof(word));
    return word;
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);

    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

#if defined(__x86_64__)

const unsigned machine_elf_number = EM_X86_64;

bool machine_fills_slot(uint64_t type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_IRELATIVE;
}

/* Returns where a jump's opcode would be, after any endbr64 and bnd prefix. */
static size_t skip_prefixes(const uint8_t *code)
{
    size_t at = word_at(code) == 0xfa1e0ff3 ? 4 : 0;

    return code[at] == 0xf2 ? at + 1 : at;
}

bool machine_decode_plt_entry(const uint8_t code[MACHINE_CODE_SIZE], uint64_t address,
                              uint64_t *slot)
{
    size_t at = skip_prefixes(code);

    *slot = address + at + 6 + sign_extend(word_at(code + at + 2), 32);
    return code[at] == 0xff && code[at + 1] == 0x25; /* jmp *SLOT(%rip) */
}

bool machine_decode_jump(const uint8_t code[MACHINE_CODE_SIZE], uint64_t address, uint64_t *target)
{
    size_t at = skip_prefixes(code);

    *target = address + at + 5 + sign_extend(word_at(code + at + 1), 32);
    return code[at] == 0xe9;
}

#elif defined(__aarch64__)

const unsigned machine_elf_number = EM_AARCH64;

bool machine_fills_slot(uint64_t type)
{
    return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_IRELATIVE;
}

bool machine_decode_plt_entry(const uint8_t code[MACHINE_CODE_SIZE], uint64_t address,
                              uint64_t *slot)
{
    uint32_t page = word_at(code);
    uint32_t load = word_at(code + 4);
    uint64_t pages = sign_extend((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), 21);

    *slot = (address & ~UINT64_C(0xfff)) + (pages << 12) + UINT64_C(8) * (load >> 10 & 0xfff);
    return (page & 0x9f00001f) == 0x90000010 && /* adrp x16, PAGE */
           (load & 0xffc003ff) == 0xf9400211 && /* ldr x17, [x16, OFFSET] */
           word_at(code + 12) == 0xd61f0220;    /* br x17 */
}

bool machine_decode_jump(const uint8_t code[MACHINE_CODE_SIZE], uint64_t address, uint64_t *target)
{
    size_t at = word_at(code) == 0xd503245f ? 4 : 0; /* bti c */

    *target = address + at + 4 * sign_extend(word_at(code + at), 26);
    return word_at(code + at) >> 26 == 5; /* b */
}

#else
#error "perfd runs on x86-64 and aarch64"
#endif
