/* The regions and tree views: measured calls, by name and by path. */
#include "cli/profile/measures.h"
#include "cli/views/groups.h"
#include "cli/views/paths.h"

struct regions {
    struct grouping grouping;
    ARRAY(struct call) rows;
    const struct table_path *paths; /* Null when the rows are names. */
};

#define CALL_COLUMNS                                                                \
    {"kind", COLUMN_TEXT, COLUMN_DETAIL}, {"group", COLUMN_TEXT, COLUMN_DATA_ONLY}, \
        {"calls", COLUMN_COUNT, 0}, {"open", COLUMN_COUNT, COLUMN_RARE},            \
        {"total_s", COLUMN_SECONDS, COLUMN_WEIGHT}, {"self_s", COLUMN_SECONDS, 0},  \
        {"call_min_s", COLUMN_SECONDS, COLUMN_DETAIL},                              \
        {"call_max_s", COLUMN_SECONDS, COLUMN_DETAIL},                              \
        {"estimated", COLUMN_BOOLEAN, COLUMN_DATA_ONLY},

static const struct column regions_columns[] = {{"name", COLUMN_TEXT, 0}, CALL_COLUMNS};
static const struct column tree_columns[] = {
    {"path", COLUMN_PATH, 0}, {"name", COLUMN_TEXT, COLUMN_DATA_ONLY}, CALL_COLUMNS};

static const char *kind_of(const struct name *name)
{
    switch (name->kind) {
    case PERFD__V1__SITE__KIND__FUNCTION:
        return "function";
    case PERFD__V1__SITE__KIND__REGION:
        return "region";
    case PERFD__V1__SITE__KIND__MPI:
        return "mpi";
    case PERFD__V1__SITE__KIND__OPENMP:
        return "openmp";
    case PERFD__V1__SITE__KIND__IO:
        return "io";
    default:
        return NULL;
    }
}

static void add_cells(const void *context, const struct group *group, size_t index,
                      struct table *table)
{
    const struct regions *regions = context;
    const struct profile *profile = regions->grouping.profile;
    const struct call *sum = &regions->rows.items[index];
    const struct name *name = regions->paths ? profile_path_name(profile, (uint32_t)group->subject)
                                             : &profile->names.items[group->subject];

    if (regions->paths)
        table_add(table, paths_cell(regions->paths, group->subject));
    table_add(
        table, cell_text(name->text), cell_text(kind_of(name)),
        cell_text(groups_find(regions->grouping.query, name)), cell_count(sum->calls),
        cell_count(sum->open),
        cell_if(sum->timed, cell_estimated_if(sum->estimated, cell_seconds(sum->total_ns))),
        cell_if(sum->timed, cell_estimated_if(sum->self_estimated, cell_seconds(sum->self_ns))),
        cell_if(sum->max_ns > 0, cell_seconds(sum->min_ns)),
        cell_if(sum->max_ns > 0, cell_seconds(sum->max_ns)), cell_boolean(sum->estimated));
}

static void add_call(struct regions *regions, const struct call *call, uint32_t subject)
{
    struct grouping *grouping = &regions->grouping;
    const struct profile *profile = grouping->profile;
    uint32_t caller = profile->paths.nodes.items[call->origin.path].parent;
    size_t index =
        grouping_find(grouping, grouping_split(grouping, &call->origin, caller), subject);
    struct call *sum = array_at(&regions->rows, index);

    call_add(sum, call);
    if (call->timed)
        grouping_spread(grouping, index, profile_process_of(profile, call->origin.thread)->rank,
                        call->total_ns);
    grouping->groups.items[index].order =
        regions->paths ? sum->total_ns : largest_first(sum->total_ns);
    grouping->groups.items[index].estimated = sum->estimated;
}

static void fill_regions(const struct profile *profile, const struct query *query,
                         struct table *table)
{
    static const struct row_layout layout = {regions_columns, LENGTH(regions_columns), true,
                                             add_cells};
    uint32_t *outer = tree_find_recursion(&profile->paths, profile->names.count);
    struct regions regions = {0};

    grouping_init(&regions.grouping, profile, query);
    array_for_each(call, &profile->measures.calls) {
        struct call counted = *call;
        uint32_t path = call->origin.path;

        if (outer[path] && grouping_selects_path(&regions.grouping, outer[path]))
            counted.total_ns = 0;
        if (grouping_selects(&regions.grouping, &call->origin))
            add_call(&regions, &counted, profile->paths.nodes.items[path].name);
    }
    grouping_write(&regions.grouping, &layout, &regions, table);
    grouping_finish(&regions.grouping);
    array_finish(&regions.rows);
    free(outer);
}

static void fill_tree(const struct profile *profile, const struct query *query, struct table *table)
{
    static const struct row_layout layout = {tree_columns, LENGTH(tree_columns), true, add_cells};
    struct regions regions = {.paths = paths_for_table(profile, &profile->paths, table)};

    grouping_init(&regions.grouping, profile, query);
    array_for_each(call, &profile->measures.calls) {
        if (grouping_selects(&regions.grouping, &call->origin))
            add_call(&regions, call, call->origin.path);
    }
    paths_order_groups(&regions.grouping, &profile->paths);
    grouping_write(&regions.grouping, &layout, &regions, table);
    table->nested = true;
    grouping_finish(&regions.grouping);
    array_finish(&regions.rows);
}

static const char when_empty[] =
    "Calls are measured with MPI, perfd.h, -finstrument-functions or --probe; "
    "--view hotspots needs none of them.";

const struct view regions_view = {
    .name = "regions",
    .description = "measured functions, regions and MPI calls, by name",
    .options = SPLIT_AND_SELECT | GROUP_NAMES,
    .own_time = "self_s",
    .when_empty = when_empty,
    .replays = REPLAYS_EVENTS,
    .fill = fill_regions,
};

const struct view tree_view = {
    .name = "tree",
    .description = "measured call paths, as a tree",
    .options = SPLIT_AND_SELECT | GROUP_NAMES,
    .own_time = "self_s",
    .when_empty = when_empty,
    .replays = REPLAYS_EVENTS,
    .fill = fill_tree,
};
