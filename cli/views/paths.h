/* Puts a profile's trees into tables. */
#pragma once

#include "cli/views/grouping.h"

/* The C library's frames above main, or above a thread's own function. */
bool paths_is_start_up(const struct profile *profile, const struct tree *tree, uint32_t node);

/* Returns a path for each node but the root. The table owns them. */
const struct table_path *paths_for_table(const struct profile *profile, const struct tree *tree,
                                         struct table *table);

static inline struct cell paths_cell(const struct table_path *paths, uint64_t node)
{
    return cell_path(node ? &paths[node] : NULL);
}

/* Returns for each node, allocated, whether it or a caller is one that --region asks for. */
bool *paths_select(const struct profile *profile, const struct tree *tree,
                   const struct query *query);

/* Orders groups whose subjects are nodes as a tree, the heaviest first. `order` has the weights. */
void paths_order_groups(struct grouping *grouping, const struct tree *tree);

/* Returns a node's path for a sentence, allocated. */
char *paths_spell(const struct profile *profile, const struct tree *tree, uint32_t node,
                  size_t width);
