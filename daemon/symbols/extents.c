/* Lists the address range of each FDE. libdw splits the section up, but does not give those. */
#include "daemon/symbols/extents.h"

#include <dwarf.h>
#include <string.h>

#include "shared/util/map.h"

#define FORMAT_BITS 0x0f

/* Returns 0 for the formats that compilers do not use for code addresses. */
static size_t encoded_size(uint8_t encoding)
{
    switch (encoding & FORMAT_BITS) {
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4:
        return 4;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return 8;
    default:
        return 0;
    }
}

static uint64_t decode(const uint8_t *bytes, uint8_t encoding)
{
    uint64_t value = 0;

    memcpy(&value, bytes, encoded_size(encoding));
    return (encoding & FORMAT_BITS) == DW_EH_PE_sdata4 ? (uint64_t)(int32_t)value : value;
}

/* Returns how the FDEs of a CIE encode addresses. */
static uint8_t address_encoding(const Dwarf_CIE *cie)
{
    size_t at = 0;

    if (cie->augmentation[0] != 'z')
        return DW_EH_PE_absptr;
    for (const char *letter = cie->augmentation + 1; *letter && at < cie->augmentation_data_size;
         letter++) {
        uint8_t encoding = cie->augmentation_data[at];

        if (*letter == 'R')
            return encoding;
        if (*letter == 'L')
            at++;
        else if (*letter == 'P' && encoded_size(encoding))
            at += 1 + encoded_size(encoding);
        else if (*letter != 'S' && *letter != 'B')
            break;
    }
    return DW_EH_PE_omit;
}

/* `address` is that of the FDE's first field. */
static void add_extent(span_list *extents, const Dwarf_FDE *fde, uint8_t encoding, uint64_t address)
{
    size_t size = encoded_size(encoding);
    unsigned base = encoding & ~FORMAT_BITS;

    if (size && (size_t)(fde->end - fde->start) >= 2 * size &&
        (base == DW_EH_PE_pcrel || base == DW_EH_PE_absptr))
        spans_add(extents, decode(fde->start, encoding) + (base == DW_EH_PE_pcrel ? address : 0),
                  decode(fde->start + size, encoding), 0);
}

static void add_extents(span_list *extents, Elf *elf, Elf_Data *data, uint64_t section_address)
{
    const unsigned char *identity = (const unsigned char *)elf_getident(elf, NULL);
    struct map encodings = {0};
    Dwarf_CFI_Entry entry;

    for (Dwarf_Off offset = 0, next;
         dwarf_next_cfi(identity, data, true, offset, &next, &entry) == 0; offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            map_put(&encodings, &offset, sizeof(offset))->number = address_encoding(&entry.cie);
        } else {
            uint64_t encoding = map_get(&encodings, &entry.fde.CIE_pointer, sizeof(offset)).number;
            uint64_t position = (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);

            add_extent(extents, &entry.fde, (uint8_t)encoding, section_address + position);
        }
    }
    map_finish(&encodings);
}

void extents_read(span_list *extents, struct elf_file *file)
{
    Elf *elf = elf_file_begin(file);
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(elf, ".eh_frame", &header);
    Elf_Data *data = section ? elf_file_section_data(section) : NULL;

    if (data && data->d_buf && file->class != BINARY_FOREIGN && elf_file_is_intact(file))
        add_extents(extents, elf, data, header.sh_addr);
    elf_end(elf);
    spans_sort(extents);
}
