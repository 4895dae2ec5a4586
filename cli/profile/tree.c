/* A tree of names. It may be as deep as TREE_DEPTH_MAX. */
#include "cli/profile/tree.h"

#include "shared/util/memory.h"
#include "shared/util/number.h"

void tree_init(struct tree *tree)
{
    *tree = (struct tree){0};
    array_resize(&tree->nodes, 1);
}

void tree_finish(struct tree *tree)
{
    array_finish(&tree->nodes);
    map_finish(&tree->children);
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t name)
{
    const uint32_t key[] = {parent, name};
    union map_value *child = map_put(&tree->children, key, sizeof(key));

    if (!child->number) {
        struct tree_node node = {parent, name, tree->nodes.items[parent].depth + 1};

        child->number = tree->nodes.count;
        array_append(&tree->nodes, node);
    }
    return (uint32_t)child->number;
}

static int compare_weights(const void *left, const void *right, void *context)
{
    const uint64_t *weights = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;

    return weights[a] != weights[b] ? COMPARE(weights[b], weights[a]) : COMPARE(a, b);
}

uint32_t *tree_walk(const struct tree *tree, const uint64_t *weights)
{
    const struct tree_node *nodes = tree->nodes.items;
    uint32_t count = (uint32_t)tree->nodes.count;
    uint32_t *order = memory_new(count, sizeof(*order));
    uint32_t *descendants = memory_new(count, sizeof(*descendants));
    uint32_t *taken = memory_new(count, sizeof(*taken));
    uint32_t *places = memory_new(count, sizeof(*places));

    for (uint32_t node = count - 1; node > 0; node--) {
        descendants[nodes[node].parent] += descendants[node] + 1;
        order[node] = node;
    }
    if (weights)
        qsort_r(order + 1, count - 1, sizeof(*order), compare_weights, (void *)weights);

    /* A node comes after its parent and the subtrees of its heavier siblings. */
    for (uint32_t i = 1; i < count; i++) {
        uint32_t node = order[i];

        places[node] = taken[nodes[node].parent] + 1;
        taken[nodes[node].parent] += descendants[node] + 1;
    }
    for (uint32_t node = 1; node < count; node++) {
        places[node] += places[nodes[node].parent];
        order[places[node]] = node;
    }
    free(descendants);
    free(taken);
    free(places);
    return order;
}

uint32_t *tree_find_recursion(const struct tree *tree, size_t name_count)
{
    const struct tree_node *nodes = tree->nodes.items;
    uint32_t *order = tree_walk(tree, NULL);
    uint32_t *outer = memory_new(tree->nodes.count, sizeof(*outer));
    uint32_t *innermost = memory_new(name_count, sizeof(*innermost));

    for (size_t i = 1; i < tree->nodes.count; i++) {
        uint32_t node = order[i];

        for (uint32_t left = order[i - 1]; left != nodes[node].parent; left = nodes[left].parent)
            innermost[nodes[left].name] = outer[left];
        outer[node] = innermost[nodes[node].name];
        innermost[nodes[node].name] = node;
    }
    free(order);
    free(innermost);
    return outer;
}

uint32_t tree_copy_path(struct tree *tree, const struct tree *from, uint32_t node)
{
    const struct tree_node *own = &from->nodes.items[node];

    return node ? tree_child(tree, tree_copy_path(tree, from, own->parent), own->name) : 0;
}
