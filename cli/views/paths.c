/* Puts a profile's trees into tables. */
#include "cli/views/paths.h"

#include <string.h>

#include "cli/render/words.h"
#include "shared/util/memory.h"

bool paths_is_start_up(const struct profile *profile, const struct tree *tree, uint32_t node)
{
    const struct name *name = &profile->names.items[tree->nodes.items[node].name];
    uint32_t parent = tree->nodes.items[node].parent;

    if (name->kind != PERFD__V1__SITE__KIND__CODE)
        return false;
    /* A stripped C library names only the first of them, or for a thread none. */
    if (name->unnamed && text_after(name->module, "libc.so"))
        return !parent || paths_is_start_up(profile, tree, parent);
    return text_after(name->text, "__libc_start_") || strcmp(name->text, "start_thread") == 0;
}

const struct table_path *paths_for_table(const struct profile *profile, const struct tree *tree,
                                         struct table *table)
{
    struct table_path *paths = memory_new(tree->nodes.count, sizeof(*paths));

    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct tree_node *node = &tree->nodes.items[i];

        paths[i] = (struct table_path){
            .parent = node->parent ? &paths[node->parent] : NULL,
            .name = profile->names.items[node->name].text,
            .depth = node->depth,
            .start_up = paths_is_start_up(profile, tree, (uint32_t)i),
            .label = node->name == NAME_CUT,
        };
    }
    array_append(&table->paths, paths);
    return paths;
}

bool *paths_select(const struct profile *profile, const struct tree *tree,
                   const struct query *query)
{
    bool *selected = memory_new(tree->nodes.count, sizeof(*selected));

    selected[0] = !(query->options & SELECT_REGION);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct tree_node *node = &tree->nodes.items[i];

        selected[i] = selected[node->parent] ||
                      query_glob_matches(query->region, profile->names.items[node->name].text);
    }
    return selected;
}

void paths_order_groups(struct grouping *grouping, const struct tree *tree)
{
    size_t count = tree->nodes.count;
    uint64_t *weights = memory_new(count, sizeof(*weights));
    uint32_t *places = memory_new(count, sizeof(*places));

    array_for_each(group, &grouping->groups)
        weights[group->subject] += group->order;
    /* A node with no row of its own weighs as much as its heaviest child. */
    for (size_t node = count - 1; node > 0; node--) {
        uint32_t parent = tree->nodes.items[node].parent;

        weights[parent] = MAX(weights[parent], weights[node]);
    }

    uint32_t *walk = tree_walk(tree, weights);
    for (uint32_t i = 0; i < count; i++)
        places[walk[i]] = i;
    array_for_each(group, &grouping->groups)
        group->order = places[group->subject];
    free(walk);
    free(places);
    free(weights);
}

char *paths_spell(const struct profile *profile, const struct tree *tree, uint32_t node,
                  size_t width)
{
    struct table owner = {0};
    char *text = words_path(paths_cell(paths_for_table(profile, tree, &owner), node).path, width);

    table_finish(&owner);
    return text;
}
