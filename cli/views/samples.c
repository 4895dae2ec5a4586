/* The samples view: sampled call paths. */
#include "cli/views/paths.h"
#include "cli/views/sampled.h"

struct samples {
    struct grouping grouping;
    ARRAY(struct sampled_sum) rows;
    const struct table_path *paths;
};

static const struct column columns[] = {
    {"path", COLUMN_PATH, 0},
    {"samples", COLUMN_COUNT, COLUMN_DETAIL},
    {"self_cpu_s", COLUMN_SECONDS, 0},
    {"total_cpu_s", COLUMN_SECONDS, COLUMN_WEIGHT},
    {"total_fraction", COLUMN_FRACTION, 0},
    {"cut", COLUMN_BOOLEAN, COLUMN_DATA_ONLY},
    {"inlined", COLUMN_BOOLEAN, COLUMN_RARE},
};

static void add_node(void *context, const struct sampled_node *node)
{
    struct samples *samples = context;
    size_t index = grouping_find(&samples->grouping, node->split, node->node);
    struct sampled_sum *sum = array_at(&samples->rows, index);

    sum->samples += node->sum.samples;
    sum->self_ns += node->sum.self_ns;
    sum->total_ns += node->sum.total_ns;
    grouping_add_to_whole(&samples->grouping, index, node->sum.self_ns);
    grouping_spread(&samples->grouping, index, node->rank, node->sum.total_ns);
    samples->grouping.groups.items[index].order = sum->total_ns;
}

static void add_cells(const void *context, const struct group *group, size_t index,
                      struct table *table)
{
    const struct samples *samples = context;
    const struct sampled_sum *sum = &samples->rows.items[index];
    const struct table_path *root = &samples->paths[group->subject];

    while (root->parent)
        root = root->parent;
    table_add(table, paths_cell(samples->paths, group->subject), cell_count(sum->samples),
              cell_seconds(sum->self_ns), cell_seconds(sum->total_ns),
              grouping_share(&samples->grouping, group, sum->total_ns), cell_boolean(root->label),
              cell_boolean(
                  profile_frame_is_inlined(samples->grouping.profile, (uint32_t)group->subject)));
}

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    static const struct row_layout layout = {columns, LENGTH(columns), true, add_cells};
    struct samples samples = {.paths = paths_for_table(profile, &profile->stacks, table)};

    grouping_init(&samples.grouping, profile, query);
    sampled_walk(&samples.grouping, add_node, &samples);
    paths_order_groups(&samples.grouping, &profile->stacks);
    grouping_write(&samples.grouping, &layout, &samples, table);
    table->nested = true;
    grouping_finish(&samples.grouping);
    array_finish(&samples.rows);
}

const struct view samples_view = {
    .name = "samples",
    .description = "sampled call paths, as a tree",
    .options = SPLIT_AND_SELECT,
    .when_empty = SAMPLED_WHEN_EMPTY,
    .replays = REPLAYS_SAMPLES,
    .fill = fill,
};
