/* Walks the loader's list of objects. */
#include "agent/objects.h"

#include <stddef.h>

#include "agent/dynamic.h"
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
    struct object object;
};

static struct object describe(const struct dl_phdr_info *info)
{
    struct extent extent = dynamic_read(info).extent;

    return (struct object){.path = info->dlpi_name, .start = extent.start, .end = extent.end};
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

static int match_function(struct dl_phdr_info *info, size_t size UNUSED, void *data)
{
    struct function_search *search = data;
    struct dynamic object = dynamic_read(info);

    if (!search->after)
        search->found = dynamic_function(&object, search->name);
    else if (extent_holds(object.extent, (uintptr_t)search->after))
        search->after = NULL;
    return search->found != NULL;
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

static void visit_import(const struct dynamic_import *import, void *data)
{
    const struct import_walk *walk = data;

    if (import->type != RELOCATION_CALL && import->type != RELOCATION_ADDRESS)
        return;

    void *const *slot = import->slot;
    bool unbound = import->type == RELOCATION_CALL && import->symbol->st_shndx == SHN_UNDEF &&
                   object_contains(&walk->object, *slot);
    walk->visit(&(struct import){&walk->object, import->name, slot, unbound}, walk->context);
}

static int visit_object(struct dl_phdr_info *info, size_t size UNUSED, void *data)
{
    struct import_walk *walk = data;
    struct dynamic object = dynamic_read(info);

    walk->object = describe(info);
    dynamic_visit_imports(&object, visit_import, walk);
    return 0;
}

void objects_visit_imports(import_visitor *visit, void *context)
{
    dl_iterate_phdr(visit_object, &(struct import_walk){.visit = visit, .context = context});
}
