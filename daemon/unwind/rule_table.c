/* Compiles a rule from .eh_frame, else from .debug_frame, else from the code itself. */
#include "daemon/unwind/rule_table.h"

#include <dwarf.h>

#include "daemon/symbols/debug_file.h"
#include "daemon/unwind/processor.h"
#include "shared/util/macros.h"
#include "shared/util/memory.h"

#define FRAME_SECTION_SIZE_MAX (128 * MIB)
/* The start-up code of a program or of the loader is no longer than this. */
#define ENTRY_SIZE_MAX 128

struct rule_table {
    const struct binary *binary;
    size_t memory;

    Elf *elf;
    Dwarf_CFI *eh_frame;

    /* Loaded at the first address that .eh_frame does not cover. */
    bool has_sought_debug_frame;
    struct elf_file *debug_file;
    Elf *debug_elf;
    Dwarf *dwarf;
    Dwarf_CFI *debug_frame;
};

struct rule_table *rule_table_create(const struct binary *binary)
{
    struct rule_table *table = memory_new(1, sizeof(*table));
    GElf_Shdr header;

    table->binary = binary;
    table->elf = elf_file_begin(binary->file);

    uint64_t size = elf_file_section(table->elf, ".eh_frame", &header) ? header.sh_size : 0;
    if (table->elf && size <= FRAME_SECTION_SIZE_MAX) {
        table->eh_frame = dwarf_getcfi_elf(table->elf);
        table->memory = size;
    }
    if (table->eh_frame && !elf_file_is_intact(binary->file)) {
        dwarf_cfi_end(table->eh_frame);
        table->eh_frame = NULL;
    }
    return table;
}

void rule_table_destroy(struct rule_table *table)
{
    if (!table)
        return;
    dwarf_end(table->dwarf);
    elf_end(table->debug_elf);
    elf_file_close(table->debug_file);
    dwarf_cfi_end(table->eh_frame);
    elf_end(table->elf);
    free(table);
}

size_t rule_table_memory(const struct rule_table *table)
{
    return table->memory;
}

/* Returns whether the file has such a section. */
static bool load_debug_frame(struct rule_table *table, struct elf_file *file)
{
    static const char *const sections[] = {".debug_frame", NULL};
    Elf *elf = elf_file_begin(file);
    uint64_t size = elf_file_select_dwarf(file, elf, sections);

    if (!size || size > FRAME_SECTION_SIZE_MAX) {
        elf_end(elf);
        return false;
    }
    table->debug_elf = elf;
    table->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    table->memory += size;
    if (table->dwarf && elf_file_is_intact(file))
        table->debug_frame = dwarf_getcfi(table->dwarf);
    return true;
}

static void seek_debug_frame(struct rule_table *table)
{
    bool is_installed;

    table->has_sought_debug_frame = true;
    if (load_debug_frame(table, table->binary->file))
        return;

    struct elf_file *debug = debug_file_open(table->binary, &is_installed);
    if (debug && load_debug_frame(table, debug))
        table->debug_file = debug;
    else
        elf_file_close(debug);
}

/* Returns the row allocated, or null. */
static Dwarf_Frame *find_row(struct rule_table *table, uint64_t address)
{
    Dwarf_Frame *row;

    if (table->eh_frame && dwarf_cfi_addrframe(table->eh_frame, address, &row) == 0)
        return row;
    if (!table->has_sought_debug_frame)
        seek_debug_frame(table);
    if (table->debug_frame && dwarf_cfi_addrframe(table->debug_frame, address, &row) == 0)
        return row;
    return NULL;
}

/* Returns false if the register needs more than an offset from the CFA. */
static bool compile_register(Dwarf_Frame *row, unsigned number, struct rule *rule)
{
    Dwarf_Op storage[3];
    Dwarf_Op *operations;
    size_t count;

    if (dwarf_frame_register(row, (int)number, storage, &operations, &count) != 0)
        return false;
    /* libdw calls some preserved registers undefined where the table does not mention them. */
    if (!count)
        return true;
    if (operations[0].atom != DW_OP_call_frame_cfa || count != 2)
        return false;
    if (number == processor.stack_pointer)
        return operations[1].atom == DW_OP_stack_value;
    return operations[1].atom == DW_OP_plus_uconst &&
           rule_add_saved(rule, number, (int64_t)operations[1].number);
}

static bool compile_offsets(Dwarf_Frame *row, struct rule *rule)
{
    uint64_t needed = processor.preserved | REGISTER_BIT(processor.stack_pointer) |
                      REGISTER_BIT(processor.return_address);
    Dwarf_Op *cfa;
    size_t count;

    if (dwarf_frame_cfa(row, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx ||
        cfa->number > processor.program_counter || cfa->number2 > INT32_MAX)
        return false;
    *rule = (struct rule){
        .kind = RULE_OFFSETS,
        .cfa_register = (uint8_t)cfa->number,
        .cfa_offset = (int32_t)cfa->number2,
    };
    for (unsigned number = 0; number <= processor.program_counter; number++) {
        if ((needed & REGISTER_BIT(number)) && !compile_register(row, number, rule))
            return false;
    }
    return true;
}

static bool is_undefined(Dwarf_Frame *row, int number)
{
    Dwarf_Op storage[3];
    Dwarf_Op *operations;
    size_t count;

    return dwarf_frame_register(row, number, storage, &operations, &count) == 0 && !count &&
           operations;
}

/* Takes the row. */
static struct rule compile_row(Dwarf_Frame *row)
{
    struct rule rule = {0};
    bool is_signal = false;
    int return_address = dwarf_frame_info(row, NULL, NULL, &is_signal);

    if (is_undefined(row, return_address))
        rule.kind = RULE_OUTERMOST;
    else if (is_signal || return_address != (int)processor.return_address ||
             !compile_offsets(row, &rule))
        return (struct rule){.kind = RULE_EXPRESSIONS, .row = row};
    free(row);
    return rule;
}

/* Whether code with no call-frame information is part of that at the entry point. */
static bool is_start_up_code(struct rule_table *table, uint64_t address)
{
    uint64_t entry = table->binary->file->entry;

    if (!entry || address - entry >= ENTRY_SIZE_MAX)
        return false;
    for (; entry < address; entry++) {
        Dwarf_Frame *row = find_row(table, entry);

        if (row) {
            free(row);
            return false;
        }
    }
    return true;
}

/* `code` is null if it cannot be read. */
static struct rule compile_address(struct rule_table *table, uint64_t address, const uint8_t *code)
{
    Dwarf_Frame *row = find_row(table, address);
    struct rule rule;

    if (row)
        return compile_row(row);
    if (code && processor_follow_stub(code, &rule))
        return rule;
    return (struct rule){.kind =
                             code && is_start_up_code(table, address) ? RULE_OUTERMOST : RULE_NONE};
}

struct rule rule_table_compile(struct rule_table *table, uint64_t offset, bool is_return)
{
    struct elf_file *file = table->binary->file;
    uint64_t address;

    /* A call that never returns may be the last instruction of its function. */
    if (!elf_file_address(file, offset - is_return, &address))
        return (struct rule){.kind = is_return ? RULE_NOT_CALLER : RULE_NONE};

    uint8_t window[2 * CODE_REACH] = {0};
    size_t before = MIN(offset, CODE_REACH);
    const uint8_t *code = window + CODE_REACH;
    if (!elf_file_read(file, offset - before, window + CODE_REACH - before, before + CODE_REACH))
        return compile_address(table, address, NULL);

    enum rule_kind kind = RULE_NONE;
    if (is_return)
        kind = processor_classify_return(code);
    else if (processor_is_signal_return(code))
        kind = RULE_SIGNAL;
    if (kind == RULE_SIGNAL || kind == RULE_COROUTINE)
        return (struct rule){.kind = kind};

    struct rule rule = compile_address(table, address, code);
    /* Libraries of coroutines make up the first return address, and mark its code as outermost. */
    if (kind == RULE_NOT_CALLER && rule.kind != RULE_OUTERMOST) {
        free(rule.row);
        return (struct rule){.kind = RULE_NOT_CALLER};
    }
    return rule;
}
