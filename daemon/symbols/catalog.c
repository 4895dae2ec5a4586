/* Asks a binary's tables about an address, cheapest first. */
#include "daemon/symbols/catalog.h"

#include <string.h>

#include "daemon/symbols/debug_file.h"
#include "daemon/symbols/extents.h"
#include "daemon/symbols/lines.h"
#include "daemon/symbols/machine.h"
#include "daemon/symbols/plt.h"
#include "daemon/symbols/symbol_files.h"
#include "daemon/symbols/symbol_table.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define DWARF_SIZE_MAX (256 * MIB)
/* Decompressing a distribution's DWARF must be earned, by one address for this much of it. */
#define DWARF_SIZE_PER_ADDRESS (2 * KIB)

struct catalog {
    const struct binary *binary;
    struct elf_file *debug; /* May be null. */
    struct symbol_table symbols;
    struct plt *plt;
    bool has_extents;
    span_list extents;

    struct elf_file *line_file; /* Null if there are no lines to load, or no more. */
    uint64_t line_demand;       /* The demand at which to load them. */
    struct lines *lines;
    bool tells_inlined;

    /* Addresses come sorted, so the last function's name is often the next one's. */
    const struct span *last_symbol;
    char *last_name;
};

/* Outside distributions it comes with some 20 MiB of DWARF, for lines that are not the user's. */
static bool is_python(const struct binary *binary)
{
    const char *name = basename(binary->path);

    return text_after(name, "python3") || text_after(name, "libpython3");
}

static void choose_line_file(struct catalog *catalog, bool debug_is_installed)
{
    struct elf_file *file = catalog->binary->file;
    uint64_t cost = lines_cost(file);
    bool must_be_earned = is_python(catalog->binary);

    if (!cost && catalog->debug) {
        file = catalog->debug;
        cost = lines_cost(file);
        must_be_earned |= debug_is_installed;
    }
    catalog->line_demand = must_be_earned ? cost / DWARF_SIZE_PER_ADDRESS : 0;
    /* Frames that only the later addresses have would divide a function's time wrongly. */
    catalog->tells_inlined = !must_be_earned;
    if (cost && cost <= DWARF_SIZE_MAX)
        catalog->line_file = file;
}

struct catalog *catalog_create(const struct binary *binary)
{
    struct catalog *catalog = memory_new(1, sizeof(*catalog));
    bool is_installed = false;

    catalog->binary = binary;
    catalog->debug = debug_file_open(binary, &is_installed);
    symbol_table_init(&catalog->symbols, binary->file, catalog->debug,
                      binary->given && !binary->given->debug ? &binary->given->listing : NULL);
    choose_line_file(catalog, is_installed);
    return catalog;
}

void catalog_destroy(struct catalog *catalog)
{
    if (!catalog)
        return;
    free(catalog->last_name);
    lines_destroy(catalog->lines);
    array_finish(&catalog->extents);
    plt_destroy(catalog->plt);
    symbol_table_finish(&catalog->symbols);
    elf_file_close(catalog->debug);
    free(catalog);
}

size_t catalog_memory(const struct catalog *catalog)
{
    return symbol_table_memory(&catalog->symbols) + spans_memory(&catalog->extents) +
           (catalog->plt ? plt_memory(catalog->plt) : 0) +
           (catalog->lines ? lines_memory(catalog->lines) : 0);
}

static char *name_symbol(struct catalog *catalog, const struct span *symbol)
{
    if (symbol != catalog->last_symbol) {
        free(catalog->last_name);
        catalog->last_name = symbol_table_name(&catalog->symbols, symbol);
        catalog->last_symbol = symbol;
    }
    return catalog->last_name ? text_copy(catalog->last_name) : NULL;
}

/* Some of the vDSO's functions are one jump to a body that has no symbol. */
static char *name_jump_target(struct catalog *catalog, uint64_t start)
{
    struct elf_file *file = catalog->binary->file;

    array_for_each(symbol, &catalog->symbols.spans) {
        uint8_t code[MACHINE_CODE_SIZE] = {0};
        uint64_t target;

        if (elf_file_read_code(file, symbol->start, code, sizeof(code)) &&
            machine_decode_jump(code, symbol->start, &target) && target == start)
            return name_symbol(catalog, spans_find(&catalog->symbols.spans, symbol->start));
    }
    return NULL;
}

/* Returns whether the address is in a function. Its name stays null if it has none. */
static bool find_function(struct catalog *catalog, uint64_t address, uint64_t *start, char **name)
{
    const struct span *symbol = spans_find(&catalog->symbols.spans, address);
    if (symbol) {
        *start = symbol->start;
        *name = name_symbol(catalog, symbol);
        return true;
    }

    if (!catalog->plt)
        catalog->plt = plt_create(catalog->binary->file, &catalog->symbols);
    if (plt_find(catalog->plt, address, start)) {
        *name = plt_name(catalog->plt, *start);
        return true;
    }

    if (!catalog->has_extents)
        extents_read(&catalog->extents, catalog->binary->file);
    catalog->has_extents = true;
    const struct span *extent = spans_find(&catalog->extents, address);
    if (!extent)
        return false;
    *start = extent->start;
    if (strcmp(catalog->binary->path, BINARY_VDSO_PATH) == 0)
        *name = name_jump_target(catalog, *start);
    return true;
}

struct description catalog_describe(struct catalog *catalog, uint64_t offset, uint64_t demand)
{
    struct description description = {0};
    uint64_t address;
    uint64_t start;

    if (!elf_file_address(catalog->binary->file, offset, &address))
        return description;
    if (find_function(catalog, address, &start, &description.function))
        elf_file_offset(catalog->binary->file, start, &description.function_offset);

    if (catalog->line_file && demand >= catalog->line_demand) {
        catalog->lines = lines_create(catalog->line_file);
        catalog->line_file = NULL;
    }
    if (catalog->lines)
        lines_describe(catalog->lines, address, catalog->tells_inlined, &description);

    const struct span *symbol = catalog->symbols.listing && !description.file
                                    ? spans_find(&catalog->symbols.spans, address)
                                    : NULL;
    if (symbol)
        description.file = symbol_table_file(&catalog->symbols, symbol);
    return description;
}
