/* Follows a stub to its slot, the slot to its relocation, and that to a symbol. */
#include "daemon/symbols/plt.h"

#include "daemon/symbols/demangle.h"
#include "daemon/symbols/machine.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define USUAL_STUB_SIZE 16

struct relocations {
    GElf_Shdr header;
    bool is_indexed;
    span_list slots; /* Their values are indexes in the section. */
};

struct plt {
    struct elf_file *file;
    const struct symbol_table *symbols;
    span_list sections; /* Their values are the size of a stub. */
    struct relocations relocations[2];
    GElf_Shdr imports;
    struct name_section import_names;
};

static void read_headers(struct plt *plt, Elf *elf)
{
    static const char *const stub_names[] = {".plt", ".plt.sec", ".plt.got"};
    /* The second is large, and seldom needed. */
    static const char *const relocation_names[] = {".rela.plt", ".rela.dyn"};
    GElf_Shdr header;

    for (size_t index = 0; index < LENGTH(stub_names); index++) {
        if (elf_file_section(elf, stub_names[index], &header))
            spans_add(&plt->sections, header.sh_addr, header.sh_size,
                      header.sh_entsize == 8 ? 8 : USUAL_STUB_SIZE);
    }
    spans_sort(&plt->sections);
    for (size_t index = 0; index < LENGTH(relocation_names); index++) {
        if (elf_file_section(elf, relocation_names[index], &header))
            plt->relocations[index].header = header;
    }
    if (elf_file_section(elf, ".dynsym", &header) &&
        name_section_init(&plt->import_names, plt->file, elf, &header))
        plt->imports = header;
}

struct plt *plt_create(struct elf_file *file, const struct symbol_table *symbols)
{
    struct plt *plt = memory_new(1, sizeof(*plt));
    Elf *elf = elf_file_begin(file);

    plt->file = file;
    plt->symbols = symbols;
    read_headers(plt, elf);
    elf_end(elf);
    if (file->class == BINARY_FOREIGN || !elf_file_is_intact(file))
        array_finish(&plt->sections);
    return plt;
}

void plt_destroy(struct plt *plt)
{
    if (!plt)
        return;
    for (size_t index = 0; index < LENGTH(plt->relocations); index++)
        array_finish(&plt->relocations[index].slots);
    array_finish(&plt->sections);
    free(plt);
}

size_t plt_memory(const struct plt *plt)
{
    return spans_memory(&plt->relocations[0].slots) + spans_memory(&plt->relocations[1].slots);
}

bool plt_find(const struct plt *plt, uint64_t address, uint64_t *start)
{
    const struct span *section = spans_find(&plt->sections, address);

    if (section)
        *start = address - (address - section->start) % section->value;
    return section;
}

/* Reads up to `count` entries of a section, and returns how many there were. */
static size_t read_entries(const struct plt *plt, const GElf_Shdr *section, uint64_t first,
                           void *entries, size_t count, size_t entry_size)
{
    uint64_t total = section->sh_size / entry_size;

    if (first >= total)
        return 0;
    return elf_file_read(plt->file, section->sh_offset + first * entry_size, entries,
                         MIN(count, total - first) * entry_size) /
           entry_size;
}

static void index_slots(const struct plt *plt, struct relocations *relocations)
{
    Elf64_Rela block[1024];
    size_t count;

    for (uint32_t first = 0;
         first < INT32_MAX && (count = read_entries(plt, &relocations->header, first, block,
                                                    LENGTH(block), sizeof(*block)));
         first += (uint32_t)count) {
        for (uint32_t index = 0; index < count; index++) {
            if (machine_fills_slot(ELF64_R_TYPE(block[index].r_info)))
                spans_add(&relocations->slots, block[index].r_offset, 1, first + index);
        }
    }
    spans_sort(&relocations->slots);
    relocations->is_indexed = true;
}

static bool find_relocation(struct plt *plt, uint64_t slot, Elf64_Rela *found)
{
    for (size_t index = 0; index < LENGTH(plt->relocations); index++) {
        struct relocations *relocations = &plt->relocations[index];

        if (!relocations->is_indexed)
            index_slots(plt, relocations);

        const struct span *span = spans_find(&relocations->slots, slot);
        if (span)
            return read_entries(plt, &relocations->header, span->value, found, 1, sizeof(*found));
    }
    return false;
}

static char *name_target(const struct plt *plt, const Elf64_Rela *relocation)
{
    uint64_t import = ELF64_R_SYM(relocation->r_info);
    Elf64_Sym symbol;

    if (!import) {
        /* An indirect function of the binary itself, whose symbol is at its resolver. */
        const struct span *span = spans_find(&plt->symbols->spans, (uint64_t)relocation->r_addend);

        return span ? symbol_table_name(plt->symbols, span) : NULL;
    }
    if (!read_entries(plt, &plt->imports, import, &symbol, 1, sizeof(symbol)))
        return NULL;

    char *spelled = name_section_read(&plt->import_names, symbol.st_name);
    char *name = spelled ? demangle(spelled) : NULL;
    free(spelled);
    return name;
}

char *plt_name(struct plt *plt, uint64_t start)
{
    uint8_t code[MACHINE_CODE_SIZE] = {0};
    Elf64_Rela relocation;
    uint64_t slot;

    if (!elf_file_read_code(plt->file, start, code, sizeof(code)) ||
        !machine_decode_plt_entry(code, start, &slot) || !find_relocation(plt, slot, &relocation))
        return NULL;

    char *target = name_target(plt, &relocation);
    char *name = target ? text_format("%s@plt", target) : NULL;
    free(target);
    return name;
}
