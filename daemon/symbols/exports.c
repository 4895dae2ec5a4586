/* Reads a binary's dynamic symbols once, for a few names. */
#include "daemon/symbols/exports.h"

#include <string.h>

#include "daemon/symbols/binary_private.h"

static void take(const struct elf_file *file, const GElf_Sym *symbol, struct exported_symbol *found)
{
    found->offset = symbol->st_value;
    found->is_found = GELF_ST_TYPE(symbol->st_info) == STT_TLS ||
                      elf_file_offset(file, symbol->st_value, &found->offset);
}

void exports_find(const struct binary *binary, struct exported_symbol *exports, size_t count)
{
    Elf *elf = binary->file ? elf_file_begin(binary->file) : NULL;
    GElf_Shdr header;
    GElf_Sym symbol;

    if (!elf)
        return;

    Elf_Scn *section = elf_file_section(elf, ".dynsym", &header);
    Elf_Data *symbols = section ? elf_file_section_data(section) : NULL;
    for (int index = 0; symbols && gelf_getsym(symbols, index, &symbol); index++) {
        const char *name =
            symbol.st_shndx == SHN_UNDEF ? NULL : elf_strptr(elf, header.sh_link, symbol.st_name);

        for (size_t i = 0; name && i < count; i++) {
            if (strcmp(name, exports[i].name) == 0)
                take(binary->file, &symbol, &exports[i]);
        }
    }
    elf_end(elf);
}
