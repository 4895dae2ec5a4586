/* Walks the loader's list of objects, and reads their dynamic symbol tables. */
#include "agent/objects.h"

#include <link.h>
#include <stddef.h>
#include <string.h>

#include "shared/util/macros.h"

#ifdef __x86_64__
#define RELOCATION_CALL R_X86_64_JUMP_SLOT
#define RELOCATION_ADDRESS R_X86_64_GLOB_DAT
#else
#define RELOCATION_CALL R_AARCH64_JUMP_SLOT
#define RELOCATION_ADDRESS R_AARCH64_GLOB_DAT
#endif

struct address_search {
    const void *address;
    struct object *found;
};

struct function_search {
    const char *name;
    const void *after; /* Null once its object has been passed. */
    void *found;
};

struct import_walk {
    import_visitor *visit;
    void *context;
};

struct relocations {
    const Elf64_Rela *entries;
    size_t count;
};

struct symbol_table {
    const Elf64_Sym *symbols;
    const char *names;
    size_t count;
    struct relocations calls;
    struct relocations others;
};

static struct object describe(const struct dl_phdr_info *info)
{
    struct object object = {.path = info->dlpi_name, .start = UINTPTR_MAX};

    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *header = &info->dlpi_phdr[i];

        if (header->p_type != PT_LOAD)
            continue;
        object.start = MIN(object.start, info->dlpi_addr + header->p_vaddr);
        object.end = MAX(object.end, info->dlpi_addr + header->p_vaddr + header->p_memsz);
    }
    return object;
}

static int match_address(struct dl_phdr_info *info, size_t size UNUSED, void *data)
{
    struct address_search *search = data;
    struct object object = describe(info);

    if (!object_contains(&object, search->address))
        return 0;
    *search->found = object;
    return 1;
}

bool objects_find(const void *address, struct object *object)
{
    struct address_search search = {.address = address, .found = object};

    return dl_iterate_phdr(match_address, &search);
}

struct object objects_own(void)
{
    struct object object = {.path = ""};

    objects_find(objects_own, &object);
    return object;
}

static void *at_offset(const struct dl_phdr_info *info, uintptr_t offset)
{
    return (void *)(info->dlpi_addr + offset); /* NOLINT(performance-no-int-to-ptr) */
}

/* The loader turns these offsets into addresses only where the dynamic section is writable. */
static const void *dynamic_pointer(const struct dl_phdr_info *info, const Elf64_Dyn *entry)
{
    uintptr_t value = entry->d_un.d_ptr;

    return at_offset(info, value < info->dlpi_addr ? value : value - info->dlpi_addr);
}

/* A GNU hash table states no count: the symbols end with the chain that starts last. */
static size_t count_gnu_symbols(const uint32_t *table)
{
    uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
    const uint32_t *buckets = table + 4 + 2 * (size_t)filter_words;
    const uint32_t *chains = buckets + bucket_count;
    uint32_t last = 0;

    for (uint32_t i = 0; i < bucket_count; i++)
        last = MAX(last, buckets[i]);
    if (last == 0)
        return 0;
    while (!(chains[last - first_hashed] & 1))
        last++;
    return (size_t)last + 1;
}

static struct symbol_table read_symbol_table(const struct dl_phdr_info *info)
{
    struct symbol_table table = {0};
    const Elf64_Dyn *entry = NULL;

    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            entry = at_offset(info, info->dlpi_phdr[i].p_vaddr);
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_SYMTAB)
            table.symbols = dynamic_pointer(info, entry);
        else if (entry->d_tag == DT_STRTAB)
            table.names = dynamic_pointer(info, entry);
        else if (entry->d_tag == DT_HASH)
            table.count = ((const uint32_t *)dynamic_pointer(info, entry))[1];
        else if (entry->d_tag == DT_GNU_HASH)
            table.count = count_gnu_symbols(dynamic_pointer(info, entry));
        else if (entry->d_tag == DT_JMPREL)
            table.calls.entries = dynamic_pointer(info, entry);
        else if (entry->d_tag == DT_PLTRELSZ)
            table.calls.count = entry->d_un.d_val / sizeof(Elf64_Rela);
        else if (entry->d_tag == DT_RELA)
            table.others.entries = dynamic_pointer(info, entry);
        else if (entry->d_tag == DT_RELASZ)
            table.others.count = entry->d_un.d_val / sizeof(Elf64_Rela);
    }
    return table;
}

static int match_function(struct dl_phdr_info *info, size_t size UNUSED, void *data)
{
    struct function_search *search = data;

    if (search->after) {
        struct object object = describe(info);

        if (object_contains(&object, search->after))
            search->after = NULL;
        return 0;
    }

    struct symbol_table table = read_symbol_table(info);

    for (size_t i = 0; table.symbols && table.names && i < table.count; i++) {
        const Elf64_Sym *symbol = &table.symbols[i];

        if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
            strcmp(table.names + symbol->st_name, search->name) == 0) {
            search->found = at_offset(info, symbol->st_value);
            return 1;
        }
    }
    return 0;
}

void *objects_find_function_after(const void *address, const char *name)
{
    struct function_search search = {.name = name, .after = address};

    dl_iterate_phdr(match_function, &search);
    return search.found;
}

void *objects_find_function(const char *name)
{
    return objects_find_function_after(match_function, name);
}

static void visit_relocations(const struct dl_phdr_info *info, const struct symbol_table *table,
                              struct relocations list, const struct import_walk *walk)
{
    struct object object = describe(info);

    for (size_t i = 0; list.entries && i < list.count; i++) {
        const Elf64_Rela *entry = &list.entries[i];
        uint32_t type = ELF64_R_TYPE(entry->r_info);

        if (type != RELOCATION_CALL && type != RELOCATION_ADDRESS)
            continue;

        const Elf64_Sym *symbol = &table->symbols[ELF64_R_SYM(entry->r_info)];
        struct import import = {&object, table->names + symbol->st_name,
                                at_offset(info, entry->r_offset), false};

        import.unbound = type == RELOCATION_CALL && symbol->st_shndx == SHN_UNDEF &&
                         object_contains(&object, *import.slot);
        walk->visit(&import, walk->context);
    }
}

static int visit_object(struct dl_phdr_info *info, size_t size UNUSED, void *walk)
{
    struct symbol_table table = read_symbol_table(info);

    if (table.symbols && table.names) {
        visit_relocations(info, &table, table.calls, walk);
        visit_relocations(info, &table, table.others, walk);
    }
    return 0;
}

void objects_visit_imports(import_visitor *visit, void *context)
{
    dl_iterate_phdr(visit_object, &(struct import_walk){visit, context});
}
