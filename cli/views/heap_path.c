/* Joins the measured calls that were open at an allocation and its stack into one path. */
#include "cli/views/heap_path.h"

#include "cli/views/paths.h"
#include "shared/util/text.h"

static const struct name *frame_name(const struct profile *profile, uint32_t stack)
{
    return &profile->names.items[profile->stacks.nodes.items[stack].name];
}

/* Leaves out the frames of operator new, which say no more than one of malloc would. */
static uint32_t find_caller(const struct profile *profile, uint32_t stack)
{
    while (stack && (text_after(frame_name(profile, stack)->text, "operator new") ||
                     text_after(frame_name(profile, stack)->module, "libperfd-heap")))
        stack = profile->stacks.nodes.items[stack].parent;
    return stack;
}

bool heap_path_is_of_perfd(const struct profile *profile, const struct allocations *row)
{
    uint32_t caller = find_caller(profile, row->stack);

    return caller && module_is_of_perfd(frame_name(profile, caller)->module);
}

/* Adds the frames under `root`, without perfd's own. Under a region, start-up is left out too. */
static uint32_t add_frames(const struct profile *profile, uint32_t stack, struct tree *tree,
                           uint32_t root)
{
    if (!stack || (root && paths_is_start_up(profile, &profile->stacks, stack)))
        return root;

    const struct tree_node *frame = &profile->stacks.nodes.items[stack];
    uint32_t node = add_frames(profile, frame->parent, tree, root);
    if (module_is_of_perfd(frame_name(profile, stack)->module))
        return node;
    return tree_child(tree, node, frame->name);
}

uint32_t heap_path_find(const struct profile *profile, const struct allocations *row,
                        struct tree *tree)
{
    uint32_t path = row->origin.path;

    /* The stack has such a call too, after its callers. */
    if (path && profile_path_name(profile, path)->kind == PERFD__V1__SITE__KIND__IO)
        path = profile->paths.nodes.items[path].parent;

    uint32_t node = tree_copy_path(tree, &profile->paths, path);
    /* Instrumented functions are a stack already, and MPI's insides are of no use to its caller. */
    if (path && (profile_path_name(profile, path)->kind == PERFD__V1__SITE__KIND__FUNCTION ||
                 profile_path_is_mpi(profile, path)))
        return node;
    return add_frames(profile, find_caller(profile, row->stack), tree, node);
}
