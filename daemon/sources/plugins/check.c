/* Reads a plugin's version and kind from its file. */
#include "daemon/sources/plugins/check.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "agent/include/perfd_plugin.h"
#include "daemon/symbols/elf_file.h"

#define SYMBOL "perfd_plugin"

/* The first fields of struct perfd_plugin. */
struct heading {
    uint32_t version;
    uint32_t kind;
};

static bool find_symbol(Elf *elf, GElf_Sym *symbol)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(elf, ".dynsym", &header);
    Elf_Data *data = section ? elf_file_section_data(section) : NULL;

    for (int i = 0; data && gelf_getsym(data, i, symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol->st_name);

        if (name && strcmp(name, SYMBOL) == 0 && symbol->st_shndx != SHN_UNDEF &&
            GELF_ST_TYPE(symbol->st_info) == STT_OBJECT)
            return true;
    }
    return false;
}

/* A definition that is all zeros in the file, or set at run time, leaves the heading zero. */
static bool read_heading(struct elf_file *file, struct heading *heading)
{
    Elf *elf = elf_file_begin(file);
    GElf_Sym symbol;
    GElf_Shdr header;
    bool found = elf && find_symbol(elf, &symbol);

    if (found && gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &header) &&
        header.sh_type == SHT_PROGBITS)
        elf_file_read(file, header.sh_offset + symbol.st_value - header.sh_addr, heading,
                      sizeof(*heading));
    elf_end(elf);
    return found;
}

static int check_plugin(struct plugin_option *plugin, struct error *error)
{
    char *path = realpath(plugin->path, NULL);
    struct heading heading = {0};

    if (!path || access(path, R_OK) < 0) {
        int code = errno;

        free(path);
        return error_set(error, code,
                         "--plugin: cannot read %s: %s; give the path of a shared library",
                         plugin->path, strerror(code));
    }

    struct elf_file *file = elf_file_open(path);
    bool found = file && read_heading(file, &heading);
    elf_file_close(file);
    free(plugin->path);
    plugin->path = path;
    if (!found)
        return error_set(error, EINVAL,
                         "--plugin: %s is not a shared library that defines " SYMBOL
                         "; see perfd_plugin.h, and build it with `cc -shared -fPIC`",
                         path);
    if (heading.version != PERFD_PLUGIN_VERSION) {
        plugin->refusal = text_format("it is a plugin of version %u, and this perfd takes version "
                                      "%d; build it with this perfd's perfd_plugin.h",
                                      heading.version, PERFD_PLUGIN_VERSION);
        return 0;
    }
    if (heading.kind < PERFD_PLUGIN_REGIONS || heading.kind > PERFD_PLUGIN_DEFERRED)
        return error_set(error, EINVAL,
                         "--plugin: %s has the unknown kind %u; set " SYMBOL
                         ".kind to one of enum perfd_plugin_kind",
                         path, heading.kind);
    plugin->kind = heading.kind;
    return 0;
}

int plugins_check(struct daemon_options *options, struct error *error)
{
    array_for_each(plugin, &options->plugins) {
        int result = check_plugin(plugin, error);

        if (result < 0)
            return result;
    }
    options->working_folder = getcwd(NULL, 0);
    return 0;
}
