/* Reads symbol tables, and chooses among a function's aliases. */
#include "daemon/symbols/symbol_table.h"

#include <limits.h>
#include <string.h>

#include "daemon/symbols/demangle.h"
#include "daemon/symbols/listed_code.h"
#include "shared/util/text.h"

#define USUAL_NAME_SIZE 256
#define ALIASES_MAX 32
#define SECTION_LISTING UINT8_MAX

bool name_section_init(struct name_section *names, struct elf_file *file, Elf *elf,
                       const GElf_Shdr *symbols)
{
    GElf_Shdr header;

    if (!gelf_getshdr(elf_getscn(elf, symbols->sh_link), &header) || header.sh_type != SHT_STRTAB ||
        (header.sh_flags & SHF_COMPRESSED))
        return false;
    *names = (struct name_section){file, header.sh_offset, header.sh_size};
    return true;
}

char *name_section_read(const struct name_section *names, uint64_t offset)
{
    char name[DEMANGLE_SYMBOL_SIZE_MAX + 1];

    if (offset >= names->size)
        return NULL;

    size_t size_max = MIN(names->size - offset, DEMANGLE_SYMBOL_SIZE_MAX);
    uint64_t start = names->offset + offset;
    size_t size = elf_file_read(names->file, start, name, MIN(size_max, USUAL_NAME_SIZE));
    if (!memchr(name, '\0', size))
        size = elf_file_read(names->file, start, name, size_max);
    name[size] = '\0';
    return name[0] ? text_copy(name) : NULL;
}

static bool may_be_function(const GElf_Sym *symbol)
{
    unsigned type = GELF_ST_TYPE(symbol->st_info);

    /* Functions written in assembler often have no type. */
    return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) && symbol->st_size &&
           symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS;
}

static void add_symbols(struct symbol_table *table, Elf_Data *data)
{
    GElf_Sym symbol;

    for (int index = 0; gelf_getsym(data, index, &symbol); index++) {
        if (!may_be_function(&symbol))
            continue;
        spans_add(&table->spans, symbol.st_value, symbol.st_size, (uint32_t)table->symbols.count);
        *array_push(&table->symbols) = (struct symbol){
            .name = symbol.st_name,
            .section = (uint8_t)(table->sections.count - 1),
            .is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
            .is_untyped = GELF_ST_TYPE(symbol.st_info) == STT_NOTYPE,
            .is_indirect = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
        };
    }
}

static void add_section(struct symbol_table *table, struct elf_file *file, const char *name)
{
    Elf *elf = elf_file_begin(file);
    struct name_section names;
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(elf, name, &header);

    if (section && name_section_init(&names, file, elf, &header)) {
        Elf_Data *data = elf_file_section_data(section);

        if (elf_file_is_intact(file)) {
            array_append(&table->sections, names);
            add_symbols(table, data);
        }
    }
    elf_end(elf);
}

static void add_listing(struct symbol_table *table, struct elf_file *file)
{
    span_list placed = {0};

    listed_code_place(table->listing, file, &placed);
    array_for_each(span, &placed) {
        spans_add(&table->spans, span->start, span->size, (uint32_t)table->symbols.count);
        *array_push(&table->symbols) = (struct symbol){
            .name = span->value,
            .section = SECTION_LISTING,
            .is_local = table->listing->functions.items[span->value].is_local,
        };
    }
    array_finish(&placed);
}

void symbol_table_init(struct symbol_table *table, struct elf_file *file, struct elf_file *debug,
                       const struct listing *listing)
{
    *table = (struct symbol_table){.listing = listing};
    add_section(table, file, ".dynsym");
    add_section(table, file, ".symtab");
    if (debug)
        add_section(table, debug, ".symtab");
    if (listing)
        add_listing(table, file);
    spans_sort(&table->spans);
}

void symbol_table_finish(struct symbol_table *table)
{
    array_finish(&table->sections);
    array_finish(&table->symbols);
    array_finish(&table->spans);
}

size_t symbol_table_memory(const struct symbol_table *table)
{
    return spans_memory(&table->spans) + table->symbols.capacity * sizeof(struct symbol);
}

/* Lower is better: public, then with few leading underscores, then short. */
static uint64_t alias_rank(const struct symbol *symbol, const char *name)
{
    return (uint64_t)symbol->is_local << 48 | (uint64_t)strspn(name, "_") << 24 |
           strcspn(name, "@");
}

static char *read_name(const struct symbol_table *table, const struct symbol *symbol)
{
    const struct listing *listing = table->listing;

    if (symbol->section != SECTION_LISTING)
        return name_section_read(&table->sections.items[symbol->section], symbol->name);
    return text_format("%.*s", (int)DEMANGLE_SYMBOL_SIZE_MAX,
                       listing->texts.items + listing->functions.items[symbol->name].name);
}

char *symbol_table_file(const struct symbol_table *table, const struct span *function)
{
    const struct symbol *symbol = &table->symbols.items[function->value];
    if (symbol->section != SECTION_LISTING)
        return NULL;

    const struct listing *listing = table->listing;
    const char *file = listing->texts.items + listing->functions.items[symbol->name].file;
    return *file ? text_format("%.*s", PATH_MAX, file) : NULL;
}

char *symbol_table_name(const struct symbol_table *table, const struct span *function)
{
    size_t before = (size_t)(function - table->spans.items);
    uint64_t best_rank = UINT64_MAX;
    char *best = NULL;

    for (size_t back = 0; back <= MIN(before, ALIASES_MAX); back++) {
        const struct span *alias = function - back;
        if (alias->start != function->start)
            break;
        if (alias->size != function->size)
            continue;

        const struct symbol *symbol = &table->symbols.items[alias->value];
        char *name = read_name(table, symbol);
        if (name && alias_rank(symbol, name) <= best_rank) {
            best_rank = alias_rank(symbol, name);
            free(best);
            best = name;
        } else {
            free(name);
        }
    }

    char *demangled = best ? demangle(best) : NULL;
    free(best);
    return demangled;
}
