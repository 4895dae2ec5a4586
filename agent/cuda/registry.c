/*
 * CUPTI 12.1 to 13.1 keep a tool's two buffer callbacks side by side in their variables. Until one
 * of them is used, only its imports lead to code of another library.
 */
#include "agent/cuda/registry.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/objects.h"
#include "shared/util/macros.h"

#define CODE_RANGES_MAX 8192

struct search {
    struct object library;
    uintptr_t imports_end;
    struct object *code; /* In order. */
    size_t code_count;
    bool found;
};

/* Not from the loader, since the callbacks of a tool in Python or Julia lie in no library. */
static bool list_foreign_code(struct search *search)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL;
    size_t size = 0;

    if (!maps)
        return false;
    while (search->code_count < CODE_RANGES_MAX && getline(&line, &size, maps) > 0) {
        char *rest;
        struct object range = {.start = strtoul(line, &rest, 16)};

        range.end = strtoul(rest + 1, &rest, 16);
        if (rest[strlen(" rw")] == 'x' &&
            (range.end <= search->library.start || range.start >= search->library.end))
            search->code[search->code_count++] = range;
    }
    free(line);
    fclose(maps);
    return true;
}

static int compare_to_range(const void *address, const void *range)
{
    if (object_contains(range, address))
        return 0;
    return (uintptr_t)address < ((const struct object *)range)->start ? -1 : 1;
}

/* What comes before the imports is constant, such as tables of virtual functions. */
static bool leads_to_code(const struct search *search, void *const *word)
{
    return *word && (uintptr_t)word >= search->imports_end &&
           bsearch(*word, search->code, search->code_count, sizeof(*search->code),
                   compare_to_range);
}

static void note_import(const struct import *import, void *context)
{
    struct search *search = context;

    if (object_contains(&search->library, import->slot))
        search->imports_end = MAX(search->imports_end, (uintptr_t)(import->slot + 1));
}

static int search_object(struct dl_phdr_info *info, UNUSED size_t size, void *context)
{
    struct search *search = context;

    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &info->dlpi_phdr[i];
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        void *const *words = (void *)((info->dlpi_addr + header->p_vaddr) & -sizeof(void *));

        if (header->p_type != PT_LOAD || !(header->p_flags & PF_W) ||
            !object_contains(&search->library, words))
            continue;
        for (size_t k = 1; k < header->p_memsz / sizeof(*words); k++)
            search->found |=
                leads_to_code(search, words + k - 1) && leads_to_code(search, words + k);
    }
    return 0;
}

bool registry_may_have_callbacks(const void *function)
{
    struct search search = {.code = malloc(CODE_RANGES_MAX * sizeof(*search.code))};

    if (search.code && objects_find(function, &search.library) && list_foreign_code(&search)) {
        objects_visit_imports(note_import, &search);
        dl_iterate_phdr(search_object, &search);
    } else {
        search.found = true;
    }
    free(search.code);
    return search.found;
}
