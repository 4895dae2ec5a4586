/* Finds an address's compilation unit, and reads that unit's lines and inlined calls. */
#include "daemon/symbols/lines.h"

#include <dwarf.h>
#include <string.h>

#include "daemon/symbols/origins.h"
#include "daemon/symbols/spans.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define NESTING_MAX 128
#define INLINED_MAX 64
/* About what libdw keeps for a unit that it has seen, and for a row of a line table. */
#define UNIT_MEMORY (2 * KIB)
#define ROW_MEMORY 64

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
    ARRAY(Dwarf_Off) calls;
    struct origins origins;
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
    origins_finish(&lines->origins);
    dwarf_end(lines->dwarf);
    elf_end(lines->elf);
    free(lines);
}

size_t lines_memory(const struct lines *lines)
{
    return lines->memory + lines->calls.capacity * sizeof(Dwarf_Off) + lines->origins.memory;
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
            array_append(&lines->calls, dwarf_dieoffset(&die));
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

/* NOLINTNEXTLINE(misc-no-recursion): the depth has a cap. */
static bool find_inner_call(Dwarf_Die parent, uint64_t address, unsigned depth, Dwarf_Die *call)
{
    Dwarf_Die die;

    if (depth > NESTING_MAX || dwarf_child(&parent, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
            *call = die;
            return true;
        }
        /* A block's own ranges may be missing, or lack some of its calls'. */
        if (tag == DW_TAG_lexical_block && find_inner_call(die, address, depth + 1, call))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

/* Returns the file, allocated, or null. Line 0 is code that the compiler made up. */
static char *keep_place(struct unit *unit, const char *file, uint32_t number, uint32_t *line)
{
    *line = file ? number : 0;
    return *line ? origins_complete_path(&unit->die, file) : NULL;
}

static char *place_call(struct unit *unit, Dwarf_Die *call, uint32_t *line)
{
    Dwarf_Files *files;
    const char *file = dwarf_getsrcfiles(&unit->die, &files, NULL) == 0
                           ? dwarf_filesrc(files, read_number(call, DW_AT_call_file), NULL, NULL)
                           : NULL;

    return keep_place(unit, file, read_number(call, DW_AT_call_line), line);
}

static char *place_address(struct unit *unit, uint64_t address, uint32_t *line)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int number = 0;
    const char *file = dwarf_lineno(row, &number) == 0 ? dwarf_linesrc(row, NULL, NULL) : NULL;

    return keep_place(unit, file, (uint32_t)number, line);
}

/* GCC describes the part that it split off a function as a call of that function by itself. */
static bool is_split_part(Dwarf_Die *call, const char *name, const char *caller)
{
    int line;

    return caller && strcmp(name, caller) == 0 && dwarf_decl_line(call, &line) == 0 &&
           (uint32_t)line == read_number(call, DW_AT_call_line);
}

/* Each call gives the frame before it its place, and the address gives the last one its own. */
static void describe_inlined(struct lines *lines, struct unit *unit, Dwarf_Die call,
                             uint64_t address, struct description *description)
{
    const char *caller = description->function;
    char **file = &description->file;
    uint32_t *line = &description->line;

    for (unsigned depth = 1;; depth++) {
        const struct origin_function *origin = origins_find(&lines->origins, &call);

        if (!is_split_part(&call, origin->name, caller)) {
            *file = place_call(unit, &call, line);
            if (!*origin->name || depth > INLINED_MAX)
                return;

            struct inlined_frame *frame = array_push(&description->inlined);
            caller = frame->function = text_copy(origin->name);
            frame->is_of_library = origin->is_of_library;
            file = &frame->file;
            line = &frame->line;
        }
        if (!find_inner_call(call, address, 0, &call))
            break;
    }
    *file = place_address(unit, address, line);
}

void lines_describe(struct lines *lines, uint64_t address, bool with_inlined,
                    struct description *description)
{
    const struct span *span = spans_find(&lines->unit_spans, address);
    if (!span)
        return;

    struct unit *unit = &lines->units.items[span->value];
    if (!unit->is_read)
        read_unit(lines, unit);

    const struct span *inlined = spans_find(&unit->inlined, address);
    Dwarf_Die call;
    if (!inlined || !dwarf_offdie(lines->dwarf, lines->calls.items[inlined->value], &call))
        description->file = place_address(unit, address, &description->line);
    else if (with_inlined)
        describe_inlined(lines, unit, call, address, description);
    else
        description->file = place_call(unit, &call, &description->line);
}
