/* Decodes x86-64 through Zydis. */
#include "daemon/sources/probe/code.h"

#include <Zydis/Zydis.h>
#include <string.h>

#include "daemon/symbols/machine.h"
#include "shared/util/macros.h"
#include "shared/util/memory.h"

enum mark {
    MARK_START = 1,
    MARK_TARGET = 2,
};

struct body {
    uint64_t address;
    uint64_t entry;
    size_t size;
    uint8_t *marks; /* For each byte. */
    code_exit_list *exits;
};

const char *const code_absence = NULL;

/*
 * The kernel takes a second trap to step over endbr64, and none for the push that often follows. It
 * refuses to step over a lock prefix at all. Neither moves the stack pointer.
 */
size_t code_entry_offset(const uint8_t *code, size_t size)
{
    ZydisDecodedInstruction instruction;
    ZydisDecoder decoder;
    size_t at = 0;

    size = MIN(size, MACHINE_CODE_SIZE);
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    while (ZYAN_SUCCESS(
               ZydisDecoderDecodeInstruction(&decoder, NULL, code + at, size - at, &instruction)) &&
           (instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
            instruction.attributes & ZYDIS_ATTRIB_HAS_LOCK) &&
           at + instruction.length < size)
        at += instruction.length;
    return at;
}

static void take_jump(struct body *body, const ZydisDecodedInstruction *instruction,
                      struct code_exit jump)
{
    if (instruction->raw.imm[0].is_relative) {
        jump.target = jump.next + (uint64_t)instruction->raw.imm[0].value.s;
        if (jump.target - body->address < body->size) {
            body->marks[jump.target - body->address] |= MARK_TARGET;
            if (jump.target > body->entry)
                return;
        }
    } else if (instruction->attributes & ZYDIS_ATTRIB_IS_RELATIVE) {
        jump.kind = CODE_JUMP_BY_SLOT;
        jump.target = jump.next + (uint64_t)instruction->raw.disp.value;
    } else {
        return;
    }
    array_append(body->exits, jump);
}

/* Returns whether the next instruction may run after this one, as far as the code alone tells. */
static bool take_instruction(struct body *body, const ZydisDecodedInstruction *instruction,
                             uint64_t address, bool *has_table)
{
    struct code_exit exit = {CODE_RETURN, address, address + instruction->length, 0};

    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_RET:
        if (instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR)
            array_append(body->exits, exit);
        return false;
    case ZYDIS_CATEGORY_UNCOND_BR:
        exit.kind = CODE_JUMP;
        take_jump(body, instruction, exit);
        *has_table |= !(instruction->attributes & ZYDIS_ATTRIB_IS_RELATIVE);
        return false;
    case ZYDIS_CATEGORY_COND_BR:
        exit.kind = CODE_BRANCH;
        take_jump(body, instruction, exit);
        return true;
    default:
        *has_table |= instruction->meta.category == ZYDIS_CATEGORY_CALL;
        return true;
    }
}

/* Drops the exits that no jump and no instruction before them leads to. They may be data. */
static void drop_unreached(struct body *body, const bool *goes_on)
{
    bool is_reached = true;
    size_t next = 0;
    size_t kept = 0;

    for (size_t at = 0; at < body->size && next < body->exits->count; at++) {
        if (!(body->marks[at] & MARK_START))
            continue;
        is_reached |= (body->marks[at] & MARK_TARGET) != 0;
        if (body->exits->items[next].address == body->address + at) {
            body->exits->items[kept] = body->exits->items[next++];
            kept += is_reached;
        }
        is_reached &= goes_on[at];
    }
    body->exits->count = kept;
}

bool code_find_exits(const uint8_t *code, size_t size, uint64_t address, code_exit_list *exits)
{
    struct body body = {address, address + code_entry_offset(code, size), size, memory_new(size, 1),
                        exits};
    bool *goes_on = memory_new(size, sizeof(*goes_on));
    bool has_table = false; /* Of a switch, or of the unwinder: it may lead anywhere. */
    ZydisDecodedInstruction instruction;
    ZydisDecoder decoder;
    size_t at = 0;

    exits->count = 0;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    while (at < size && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code + at,
                                                                   size - at, &instruction))) {
        body.marks[at] |= MARK_START;
        goes_on[at] = take_instruction(&body, &instruction, address + at, &has_table);
        at += instruction.length;
    }

    /* No jump may land inside an instruction. */
    bool is_sound = at == size && !memchr(body.marks, MARK_TARGET, size);
    if (is_sound && !has_table)
        drop_unreached(&body, goes_on);
    free(goes_on);
    free(body.marks);
    return is_sound;
}
