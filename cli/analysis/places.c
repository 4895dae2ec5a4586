/* Finds the place of a path, a call site or a sample. */
#include "cli/analysis/places.h"

#include <string.h>

#include "cli/profile/link.h"
#include "shared/util/memory.h"
#include "shared/util/mpi.h"
#include "shared/util/text.h"

/* A daemon gives out fewer. */
#define PATH_ID_MAX (1U << 20)

/* Each list has the starts of file names. */
static const char *const mpi_modules[] = {"libmpi", "libfmpich", "libperfd", "mpi-openmpi.so",
                                          "mpi-mpich.so"};
static const char *const own_modules[] = {"libperfd", "mpi-openmpi.so", "mpi-mpich.so"};
static const char *const system_modules[] = {"libc.so",  "libc-2",     "libm.so",    "libm-2",
                                             "ld-",      "[vdso]",     "libperfd",   "libstdc++",
                                             "libgcc_s", "libpthread", "libgfortran"};

static bool is_of_mpi(const char *module)
{
    return text_starts_with_any(module, mpi_modules, LENGTH(mpi_modules));
}

bool places_name_is_of_system(const struct name *name)
{
    return name->kind == PERFD__V1__SITE__KIND__SPECIAL ||
           text_starts_with_any(name->module, system_modules, LENGTH(system_modules));
}

void places_init(struct places *places, struct profile *profile, struct tree *tree)
{
    *places = (struct places){profile, tree, .unknown = {.is_known = true, .is_hidden = true}};
    places->paths = memory_new(profile->files.count, sizeof(*places->paths));
}

void places_finish(struct places *places)
{
    for (size_t file = 0; file < places->profile->files.count; file++)
        array_finish(&places->paths[file]);
    free(places->paths);
    array_finish(&places->of_paths);
    array_finish(&places->of_stacks);
    array_finish(&places->of_work);
    array_finish(&places->sampled);
}

static uint32_t copy_node(struct places *places, bool is_stack, uint32_t node)
{
    const struct tree *from = is_stack ? &places->profile->stacks : &places->profile->paths;
    uint32_t place =
        is_stack ? *array_at(&places->of_stacks, node) : *array_at(&places->of_paths, node);

    if (place || node == 0)
        return place;
    place = tree_child(places->tree, copy_node(places, is_stack, from->nodes.items[node].parent),
                       from->nodes.items[node].name);
    (is_stack ? places->of_stacks.items : places->of_paths.items)[node] = place;
    return place;
}

static bool lies_in_mpi(const struct profile *profile, uint32_t path)
{
    while (path && !profile_path_is_mpi(profile, path))
        path = profile->paths.nodes.items[path].parent;
    return path != 0;
}

/* Stricter than mpi_call_holds_all(), since one wrong bound would move a whole host. */
static enum hold find_hold(const char *call)
{
    static const char *const with_data[] = {"MPI_Allreduce", "MPI_Allgather", "MPI_Alltoall",
                                            "MPI_Reduce_scatter_block"};

    for (size_t i = 0; i < LENGTH(with_data); i++) {
        if (strcmp(call, with_data[i]) == 0)
            return HOLD_WITH_DATA;
    }
    return strcmp(call, "MPI_Barrier") == 0 || strcmp(call, "MPI_Comm_split") == 0
               ? HOLD_ALWAYS
               : HOLD_NOT_SURELY;
}

const struct path_place *places_resolve_path(struct places *places, uint32_t file, uint32_t id)
{
    struct profile *profile = places->profile;

    if (id >= PATH_ID_MAX)
        return &places->unknown;

    struct linked_path linked = link_path(profile, &profile->files.items[file], id);
    const struct tree_node node = profile->paths.nodes.items[linked.node];
    struct path_place path = {
        .place = copy_node(places, false, linked.node),
        .outside = copy_node(places, false, node.parent),
        .name = node.name,
        .is_known = true,
        .is_hidden = linked.hidden,
        .is_mpi = linked.node && profile_path_is_mpi(profile, linked.node),
        .is_in_mpi = lies_in_mpi(profile, linked.node),
        .is_poll = mpi_call_is_poll(profile->names.items[node.name].text),
        .holds_all = mpi_call_holds_all(profile->names.items[node.name].text),
        .hold = find_hold(profile->names.items[node.name].text),
    };
    if (path.is_mpi && !path.outside) {
        uint32_t caller = link_caller_name(profile, &profile->files.items[file], id);

        /* Fortran calls through a binding in the library, which leaves only samples to go by. */
        if (is_of_mpi(profile->names.items[caller].module))
            caller = NAME_UNKNOWN;
        path.caller = tree_child(places->tree, 0, caller);
        path.place = tree_child(places->tree, caller == NAME_UNKNOWN ? 0 : path.caller, node.name);
    }
    *array_at(&places->paths[file], id) = path;
    return &places->paths[file].items[id];
}

static const struct name *name_of(const struct profile *profile, uint32_t stack)
{
    return &profile->names.items[profile->stacks.nodes.items[stack].name];
}

uint32_t places_of_work(struct places *places, uint32_t stack)
{
    const struct profile *profile = places->profile;
    uint32_t own = stack;

    if (*array_at(&places->of_work, stack))
        return places->of_work.items[stack];
    /* A local MPI call is named without what it calls. perfd's own code is its caller's. */
    for (uint32_t node = stack; node; node = profile->stacks.nodes.items[node].parent) {
        const char *module = name_of(profile, node)->module;

        if (is_of_mpi(module))
            own = text_starts_with_any(module, own_modules, LENGTH(own_modules))
                      ? profile->stacks.nodes.items[node].parent
                      : node;
    }
    while (own && places_name_is_of_system(name_of(profile, own)))
        own = profile->stacks.nodes.items[own].parent;
    return places->of_work.items[stack] = copy_node(places, true, own ? own : stack);
}

uint32_t places_of_call(struct places *places, const struct path_place *call, uint32_t stack)
{
    const struct profile *profile = places->profile;
    const struct tree_node *nodes = profile->stacks.nodes.items;
    uint32_t caller = 0;

    for (uint32_t node = stack; node; node = nodes[node].parent) {
        if (is_of_mpi(name_of(profile, node)->module))
            caller = nodes[node].parent;
    }
    if (!caller || nodes[caller].name == NAME_CUT)
        return 0;

    uint32_t around = copy_node(places, true, caller);
    uint32_t place = tree_child(places->tree, around, call->name);
    if (places->tree->nodes.items[call->caller].name == nodes[caller].name) {
        *array_at(&places->sampled, call->caller) = around;
        *array_at(&places->sampled, call->place) = place;
    }
    return place;
}

uint32_t places_improve(struct places *places, uint32_t place)
{
    const struct tree_node node = places->tree->nodes.items[place];

    if (place < places->sampled.count && places->sampled.items[place])
        return places->sampled.items[place];
    if (node.parent < places->sampled.count && places->sampled.items[node.parent] &&
        node.depth == 2)
        return tree_child(places->tree, places->sampled.items[node.parent], node.name);
    return place;
}
