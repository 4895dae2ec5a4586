/* Links where in the code things happened: names, lines, measured paths and sampled stacks. */
#include <inttypes.h>
#include <string.h>

#include "cli/profile/ids.h"
#include "cli/profile/link.h"
#include "shared/util/text.h"

#define INLINED_MAX 64

static uint32_t add_name(struct profile *profile, Perfd__V1__Site__Kind kind, const char *text,
                         const char *module, const char *unit)
{
    struct text_pool *pool = &profile->texts;
    struct name name = {text_pool_keep(pool, text), text_pool_keep(pool, module),
                        text_pool_keep(pool, unit), kind, false};
    /* A measured function is one row of a view, whichever binaries have a copy of it. */
    const char *owner = kind == PERFD__V1__SITE__KIND__CODE ? name.module : name.unit;
    const uintptr_t key[] = {(uintptr_t)name.text, (uintptr_t)owner, kind};
    union map_value *index = map_put(&profile->name_indexes, key, sizeof(key));

    if (!index->number) {
        array_append(&profile->names, name);
        index->number = profile->names.count;
    }
    return (uint32_t)index->number - 1;
}

static uint32_t add_location(struct profile *profile, struct location location)
{
    union map_value *index = map_put(&profile->location_indexes, &location, sizeof(location));

    if (!index->number) {
        array_append(&profile->locations, location);
        index->number = profile->locations.count;
    }
    return (uint32_t)index->number - 1;
}

void link_init(struct profile *profile)
{
    static const char *const names[] = {
        [NAME_UNKNOWN] = "(unknown)",
        [NAME_OTHER] = "(other)",
        [NAME_CUT] = "(cut)",
        [NAME_NO_PATH] = "(no path)",
        [NAME_SWITCHED_STACK] = "(switched stack)",
        [NAME_NOT_RUNNING] = "(not running)",
    };

    for (size_t i = 0; i < LENGTH(names); i++)
        add_name(profile, PERFD__V1__SITE__KIND__SPECIAL, names[i], "", "");
    /* Location 0 is the unknown one. */
    add_location(profile, (struct location){.file = text_pool_keep(&profile->texts, ""),
                                            .name = NAME_UNKNOWN});
    tree_init(&profile->paths);
    tree_init(&profile->stacks);
}

/* A wrapper of perfd's goes by the name that the job called: wrap_MPI_Send by MPI_Send. */
static const char *public_name(const char *name, const char *module)
{
    return module_has_wrappers(module) ? text_after(name, "wrap_") ?: name : name;
}

static uint32_t name_site(struct profile *profile, const Perfd__V1__Site *site, const char *module)
{
    if (*site->name)
        return add_name(profile, site->kind, public_name(site->name, module), module, site->unit);
    if (!*module)
        return NAME_UNKNOWN;

    char *text = text_format("%s+0x%" PRIx64, module,
                             site->function_offset ? site->function_offset : site->offset);
    uint32_t name = add_name(profile, site->kind, text, module, "");
    profile->names.items[name].unnamed = true;
    free(text);
    return name;
}

static void link_sites(struct profile *profile, struct file *file, const struct rows *rows)
{
    for (size_t i = 0; i < rows->modules.count; i++)
        ids_define(file, ID_MODULE, rows->modules.items[i].id, i, false);

    array_for_each(site, &rows->sites) {
        struct id_target used = ids_find(file, ID_MODULE, site->module);
        const char *module_name = "";

        if (site->module && used.index != PROFILE_NONE) {
            const Perfd__V1__Module *module = &rows->modules.items[used.index];

            module_name = basename(module->path);
            if (!used.extra) {
                ids_define(file, ID_MODULE, site->module, used.index, true);
                *array_push(&profile->binaries) =
                    (struct binary){module->path, module->build_id, file->host};
            }
        }

        struct location location = {site->file, site->line, name_site(profile, site, module_name),
                                    .is_of_library = site->of_library != 0};
        /* How perfd's own code was compiled is of no interest. */
        uint32_t inlined = module_is_of_perfd(module_name) ? 0 : site->inlined;
        ids_define(file, ID_SITE, site->id, add_location(profile, location), inlined);
        if (site->hidden)
            ids_define(file, ID_HIDDEN, site->id, 0, true);
    }
}

static uint32_t link_location(const struct file *file, uint32_t site)
{
    uint32_t location = ids_find(file, ID_SITE, site).index;

    return location == PROFILE_NONE ? 0 : location;
}

uint32_t link_name(const struct profile *profile, const struct file *file, uint32_t site)
{
    return profile->locations.items[link_location(file, site)].name;
}

struct linked_path link_path(struct profile *profile, const struct file *file, uint32_t id)
{
    if (id == 0)
        return (struct linked_path){0};

    struct id_target target = ids_find(file, ID_PATH, id);
    if (target.index == PROFILE_NONE)
        return (struct linked_path){.node = tree_child(&profile->paths, 0, NAME_UNKNOWN)};
    return (struct linked_path){target.index, target.extra};
}

uint32_t link_caller_name(const struct profile *profile, const struct file *file, uint32_t path)
{
    uint32_t location = ids_find(file, ID_CALLER, path).index;

    return location == PROFILE_NONE ? NAME_UNKNOWN : profile->locations.items[location].name;
}

static void mark_frame(struct profile *profile, uint32_t node, bool is_real)
{
    *array_at(&profile->real_frames, node) |= is_real;
}

struct linked_stack link_stack(struct profile *profile, const struct file *file, uint32_t id)
{
    struct id_target target = ids_find(file, ID_STACK, id);

    if (target.index == PROFILE_NONE) {
        uint32_t node = tree_child(&profile->stacks, 0, NAME_UNKNOWN);

        mark_frame(profile, node, true);
        return (struct linked_stack){.node = node, .inner.stack = node};
    }

    struct id_target inner = ids_find(file, ID_INNER, id);
    return (struct linked_stack){target.index, target.extra, {inner.index, inner.extra}};
}

/* Whether a frame is perfd's own wrapper around its callee: MPI_Send, say, around PMPI_Send. */
static bool wraps(const struct profile *profile, uint32_t node, uint32_t callee)
{
    const struct name *caller = &profile->names.items[profile->stacks.nodes.items[node].name];
    const char *wrapped = caller->text + (*caller->text == 'P');
    const char *called = profile->names.items[callee].text;

    return text_after(wrapped, "MPI_") && module_has_wrappers(caller->module) &&
           strcmp(wrapped, called + (*called == 'P')) == 0;
}

/* The OpenMP module lies between the runtime and the job's code, which is no work of perfd's. */
static uint32_t skip_openmp_module(const struct profile *profile, uint32_t node, uint32_t callee)
{
    const struct tree_node *nodes = profile->stacks.nodes.items;

    while (node && !module_is_of_perfd(profile->names.items[callee].module) &&
           strcmp(profile->names.items[nodes[node].name].module, "libperfd-openmp.so") == 0)
        node = nodes[node].parent;
    return node;
}

static uint32_t add_frame(struct profile *profile, uint32_t node, uint32_t name)
{
    node = skip_openmp_module(profile, node, name);
    if (wraps(profile, node, name))
        node = profile->stacks.nodes.items[node].parent;
    if (profile->stacks.nodes.items[node].depth >= TREE_DEPTH_MAX) {
        node = tree_child(&profile->stacks, 0, NAME_CUT);
        mark_frame(profile, node, true);
    }
    return tree_child(&profile->stacks, node, name);
}

/* Adds a site's function under its caller, and under that the functions that are inlined there. */
static struct frame add_inlined_frames(struct profile *profile, const struct file *file,
                                       uint32_t caller, uint32_t site)
{
    uint32_t location = link_location(file, site);
    struct frame frame = {add_frame(profile, caller, profile->locations.items[location].name),
                          location};
    struct id_target inner = ids_find(file, ID_SITE, site);

    mark_frame(profile, frame.stack, true);
    for (unsigned depth = 0; location && inner.extra && depth < INLINED_MAX; depth++) {
        inner = ids_find(file, ID_SITE, inner.extra);
        if (inner.index == PROFILE_NONE)
            break;

        struct location place = profile->locations.items[inner.index];
        place.outer = frame.location;
        frame = (struct frame){add_frame(profile, frame.stack, place.name),
                               add_location(profile, place)};
        mark_frame(profile, frame.stack, false);
    }
    return frame;
}

/* In order of ids, a parent that is not smaller than its child is undefined: there is no cycle. */
static void link_paths(struct profile *profile, struct file *file, struct rows *rows)
{
    array_sort(&rows->paths, ids_compare_rows);
    array_for_each(path, &rows->paths) {
        uint32_t node = link_path(profile, file, path->parent).node;

        if (profile->paths.nodes.items[node].depth >= TREE_DEPTH_MAX)
            node = tree_child(&profile->paths, 0, NAME_NO_PATH);
        if (!path->hidden)
            node = tree_child(&profile->paths, node, link_name(profile, file, path->site));
        ids_define(file, ID_PATH, path->id, node, path->hidden != 0);
        if (path->caller)
            ids_define(file, ID_CALLER, path->id, link_location(file, path->caller), 0);
    }
}

static void link_stacks(struct profile *profile, struct file *file, struct rows *rows)
{
    array_sort(&rows->stacks, ids_compare_rows);
    array_for_each(stack, &rows->stacks) {
        if (ids_find(file, ID_HIDDEN, stack->site).extra) {
            struct linked_stack shown = link_stack(profile, file, stack->parent);

            ids_define(file, ID_STACK, stack->id, shown.node, shown.location);
            ids_define(file, ID_INNER, stack->id, shown.inner.stack, shown.inner.location);
            continue;
        }

        struct linked_stack caller =
            stack->parent ? link_stack(profile, file, stack->parent) : (struct linked_stack){0};
        uint32_t location = link_location(file, stack->site);
        uint32_t node = add_frame(profile, caller.node, profile->locations.items[location].name);
        struct frame inner = add_inlined_frames(profile, file, caller.inner.stack, stack->site);

        ids_define(file, ID_STACK, stack->id, node, location);
        ids_define(file, ID_INNER, stack->id, inner.stack, inner.location);
    }
}

void link_code(struct profile *profile, struct file *file, struct rows *rows)
{
    link_sites(profile, file, rows);
    link_paths(profile, file, rows);
    link_stacks(profile, file, rows);
}
