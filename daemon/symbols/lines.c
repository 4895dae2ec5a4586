/* Finds an address's compilation unit, and reads that unit's lines and inlined calls. */
#include "daemon/symbols/lines.h"

#include <dwarf.h>

#include "daemon/symbols/spans.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define NESTING_MAX 128
/* About what libdw keeps for a unit that it has seen, and for a row of a line table. */
#define UNIT_MEMORY (2 * KIB)
#define ROW_MEMORY 64

struct inlined_call {
    uint32_t file; /* An index in the unit's files. */
    uint32_t line;
};

struct unit {
    Dwarf_Die die;
    bool is_read;
    span_list inlined; /* The outermost calls. Their values are indexes in `calls`. */
};

struct lines {
    Elf *elf;
    Dwarf *dwarf;
    ARRAY(struct unit) units;
    span_list unit_spans; /* From the units themselves, as Clang writes no .debug_aranges. */
    ARRAY(struct inlined_call) calls;
    size_t memory;
};

static const char *const sections[] = {
    ".debug_info", ".debug_abbrev",      ".debug_line",   ".debug_line_str", ".debug_str",
    ".debug_addr", ".debug_str_offsets", ".debug_ranges", ".debug_rnglists", NULL,
};

uint64_t lines_cost(struct elf_file *file)
{
    Elf *elf = elf_file_begin(file);
    GElf_Shdr header;
    uint64_t cost = 0;

    if (file->class != BINARY_FOREIGN && elf_file_section(elf, ".debug_line", &header))
        cost = elf_file_select_dwarf(file, elf, sections);
    elf_end(elf);
    return cost;
}

static void add_ranges(span_list *spans, Dwarf_Die *die, size_t value)
{
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;

    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        spans_add(spans, start, end - start, (uint32_t)value);
}

/* libdw reads past the end of a section whose last string has no end. */
static bool has_whole_strings(Elf *elf, const char *name)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_file_section(elf, name, &header), NULL);

    return !data || !data->d_size || ((const char *)data->d_buf)[data->d_size - 1] == '\0';
}

struct lines *lines_create(struct elf_file *file)
{
    struct lines *lines = memory_new(1, sizeof(*lines));

    lines->elf = elf_file_begin(file);
    lines->memory = elf_file_select_dwarf(file, lines->elf, sections);
    lines->dwarf = lines->elf ? dwarf_begin_elf(lines->elf, DWARF_C_READ, NULL) : NULL;
    if (!lines->dwarf || !has_whole_strings(lines->elf, ".debug_str") ||
        !has_whole_strings(lines->elf, ".debug_line_str") || !elf_file_is_intact(file)) {
        lines_destroy(lines);
        return NULL;
    }

    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
        if (!die.addr)
            continue;
        add_ranges(&lines->unit_spans, &die, lines->units.count);
        array_push(&lines->units)->die = die;
    }
    spans_sort(&lines->unit_spans);
    lines->memory += lines->units.count * UNIT_MEMORY + spans_memory(&lines->unit_spans);
    return lines;
}

void lines_destroy(struct lines *lines)
{
    if (!lines)
        return;
    array_for_each(unit, &lines->units)
        array_finish(&unit->inlined);
    array_finish(&lines->units);
    array_finish(&lines->unit_spans);
    array_finish(&lines->calls);
    dwarf_end(lines->dwarf);
    elf_end(lines->elf);
    free(lines);
}

size_t lines_memory(const struct lines *lines)
{
    return lines->memory + lines->calls.capacity * sizeof(struct inlined_call);
}

static uint32_t read_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;

    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? (uint32_t)number : 0;
}

/* `in_function` tells whether the DIE is part of a function, whose local types can hold code. */
static bool may_hold_code(Dwarf_Die *die, bool in_function)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_subprogram:
        return dwarf_haschildren(die) > 0 &&
               (in_function || !dwarf_hasattr(die, DW_AT_declaration));
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return true;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return in_function;
    default:
        return false;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth has a cap. */
static void add_inlined_calls(struct lines *lines, struct unit *unit, Dwarf_Die *parent,
                              bool in_function, unsigned depth)
{
    Dwarf_Die die;

    if (depth > NESTING_MAX || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_inlined_subroutine) {
            add_ranges(&unit->inlined, &die, lines->calls.count);
            *array_push(&lines->calls) = (struct inlined_call){read_number(&die, DW_AT_call_file),
                                                               read_number(&die, DW_AT_call_line)};
        } else if (may_hold_code(&die, in_function)) {
            add_inlined_calls(lines, unit, &die, in_function || tag == DW_TAG_subprogram,
                              depth + 1);
        }
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void read_unit(struct lines *lines, struct unit *unit)
{
    Dwarf_Lines *rows;
    size_t count;

    unit->is_read = true;
    if (dwarf_getsrclines(&unit->die, &rows, &count) != 0)
        return;
    add_inlined_calls(lines, unit, &unit->die, false, 0);
    spans_sort(&unit->inlined);
    lines->memory += count * ROW_MEMORY + spans_memory(&unit->inlined);
}

static const char *find_in_unit(const struct lines *lines, struct unit *unit, uint64_t address,
                                uint32_t *line)
{
    const struct span *inlined = spans_find(&unit->inlined, address);

    if (inlined) {
        const struct inlined_call *call = &lines->calls.items[inlined->value];
        Dwarf_Files *files;

        *line = call->line;
        if (dwarf_getsrcfiles(&unit->die, &files, NULL) != 0)
            return NULL;
        return dwarf_filesrc(files, call->file, NULL, NULL);
    }

    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int number;
    if (!row || dwarf_lineno(row, &number) != 0)
        return NULL;
    *line = (uint32_t)number;
    return dwarf_linesrc(row, NULL, NULL);
}

char *lines_find(struct lines *lines, uint64_t address, uint32_t *line)
{
    const struct span *span = spans_find(&lines->unit_spans, address);
    if (!span)
        return NULL;

    struct unit *unit = &lines->units.items[span->value];
    if (!unit->is_read)
        read_unit(lines, unit);

    uint32_t number = 0;
    const char *file = find_in_unit(lines, unit, address, &number);
    /* Line 0 is code that the compiler made up. */
    if (!file || !number)
        return NULL;
    *line = number;

    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
    if (file[0] != '/' && folder && folder[0] == '/')
        return text_format("%s/%s", folder, file);
    return text_copy(file);
}
