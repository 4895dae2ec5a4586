/* Reads the dynamic section of a loaded object. */
#include "agent/dynamic.h"

#include <string.h>

#include "shared/util/macros.h"

#define VERSION_IS_HIDDEN 0x8000

/* NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as numbers. */
struct dynamic dynamic_read(const struct dl_phdr_info *info)
{
    struct dynamic object = {info->dlpi_name, info->dlpi_addr, .extent.start = UINTPTR_MAX};

    for (const Elf64_Phdr *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        uintptr_t address = object.base + part->p_vaddr;

        if (part->p_type == PT_DYNAMIC)
            object.entries = (const Elf64_Dyn *)address;
        if (part->p_type == PT_LOAD) {
            object.extent.start = MIN(object.extent.start, address);
            object.extent.end = MAX(object.extent.end, address + part->p_memsz);
        }
    }
    return object;
}

static uintptr_t find_value(const struct dynamic *object, int64_t tag)
{
    for (const Elf64_Dyn *entry = object->entries; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

/* Where the section is read-only, the loader has left it an offset. */
static const void *find_table(const struct dynamic *object, int64_t tag)
{
    uintptr_t value = find_value(object, tag);

    return (const void *)(value && value < object->base ? object->base + value : value);
}

static void *in_object(const struct dynamic *object, uintptr_t offset)
{
    return (void *)(object->base + offset);
}
/* NOLINTEND(performance-no-int-to-ptr) */

/* The run of symbols among which a name is, if the object defines it. */
static void find_candidates(const struct dynamic *object, const char *name, uint32_t *first,
                            uint32_t *end)
{
    const uint32_t *table = find_table(object, DT_GNU_HASH);
    uint32_t hash = 5381;

    if (!table) {
        table = find_table(object, DT_HASH);
        *end = table ? table[1] : 0;
        return;
    }
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;

    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2];
    const uint32_t *chains = buckets + table[0];
    *first = *end = table[0] ? buckets[hash % table[0]] : 0;
    while (*first && !(chains[(*end)++ - table[1]] & 1))
        continue;
}

static const Elf64_Sym *find_function(const struct dynamic *object, const char *name)
{
    const Elf64_Sym *symbols = find_table(object, DT_SYMTAB);
    const char *names = find_table(object, DT_STRTAB);
    const uint16_t *versions = find_table(object, DT_VERSYM);
    uint32_t index = 0;
    uint32_t end = 0;
    const Elf64_Sym *found = NULL;

    if (!symbols || !names)
        return NULL;
    for (find_candidates(object, name, &index, &end); index < end; index++) {
        const Elf64_Sym *symbol = &symbols[index];

        if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
            strcmp(names + symbol->st_name, name) != 0)
            continue;
        found = symbol;
        if (!versions || !(versions[index] & VERSION_IS_HIDDEN))
            break;
    }
    return found;
}

void *dynamic_function(const struct dynamic *object, const char *name)
{
    const Elf64_Sym *symbol = find_function(object, name);

    return symbol ? in_object(object, symbol->st_value) : NULL;
}

struct extent dynamic_extent_of(const struct dynamic *object, const char *name)
{
    const Elf64_Sym *symbol = find_function(object, name);
    uintptr_t start = symbol ? object->base + symbol->st_value : 0;

    return (struct extent){start, symbol ? start + symbol->st_size : 0};
}

bool dynamic_needs(const struct dynamic *object, const struct dynamic *library)
{
    const char *names = find_table(object, DT_STRTAB);
    const char *own_names = find_table(library, DT_STRTAB);
    uintptr_t soname = find_value(library, DT_SONAME);

    for (const Elf64_Dyn *entry = object->entries; names && entry->d_tag != DT_NULL; entry++) {
        const char *needed = entry->d_tag == DT_NEEDED ? names + entry->d_un.d_val : NULL;

        if (needed && (strcmp(basename(needed), basename(library->path)) == 0 ||
                       (soname && own_names && strcmp(needed, own_names + soname) == 0)))
            return true;
    }
    return false;
}

void dynamic_visit_imports(const struct dynamic *object,
                           void (*visit)(const struct dynamic_import *import, void *context),
                           void *context)
{
    static const int64_t tags[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const Elf64_Sym *symbols = find_table(object, DT_SYMTAB);
    const char *names = find_table(object, DT_STRTAB);

    for (size_t list = 0; symbols && names && list < LENGTH(tags); list++) {
        const Elf64_Rela *entry = find_table(object, tags[list][0]);

        for (size_t left = find_value(object, tags[list][1]) / sizeof(*entry); entry && left > 0;
             left--, entry++) {
            const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(entry->r_info)];

            if (symbol != symbols)
                visit(&(struct dynamic_import){names + symbol->st_name, symbol,
                                               in_object(object, entry->r_offset),
                                               ELF64_R_TYPE(entry->r_info)},
                      context);
        }
    }
}
