/* A tree of names: the call paths of all files, merged. Node 0 is the root. */
#pragma once

#include <stdint.h>

#include "shared/util/array.h"
#include "shared/util/map.h"

#define TREE_DEPTH_MAX 4096

struct tree_node {
    uint32_t parent; /* Smaller than the node's own number. */
    uint32_t name;
    uint32_t depth;
};

struct tree {
    ARRAY(struct tree_node) nodes;
    struct map children;
};

void tree_init(struct tree *tree);
void tree_finish(struct tree *tree);

/* Returns the child with that name, after adding it if it is new. */
uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t name);

/* Returns the node that has the same path as one of another tree, after adding what is new. */
uint32_t tree_copy_path(struct tree *tree, const struct tree *from, uint32_t node);

/*
 * Returns all nodes, allocated, in the order of a walk that visits a node before its children, and
 * the heaviest child first. `weights` has an entry per node, or is null.
 */
uint32_t *tree_walk(const struct tree *tree, const uint64_t *weights);

/* Returns for each node, allocated, its nearest ancestor with the same name, or 0. */
uint32_t *tree_find_recursion(const struct tree *tree, size_t name_count);
