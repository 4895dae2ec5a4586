/* The mpi view: MPI functions, with their time and data. */
#include "cli/profile/measures.h"
#include "cli/views/grouping.h"

struct function {
    bool called; /* False for the row of data whose call is not known. */
    struct call sum;
    uint64_t sent_bytes;
    uint64_t received_bytes;
};

struct mpi {
    struct grouping grouping;
    ARRAY(struct function) rows;
};

static const struct column columns[] = {
    {"name", COLUMN_TEXT, 0},
    {"calls", COLUMN_COUNT, 0},
    {"total_s", COLUMN_SECONDS, COLUMN_WEIGHT},
    {"sent_bytes", COLUMN_BYTES, 0},
    {"received_bytes", COLUMN_BYTES, 0},
};

static size_t find_function(struct mpi *mpi, const struct origin *origin)
{
    struct grouping *grouping = &mpi->grouping;
    const struct tree_node *node = &grouping->profile->paths.nodes.items[origin->path];
    bool is_mpi = profile_path_is_mpi(grouping->profile, origin->path);
    struct split split = grouping_split(grouping, origin, is_mpi ? node->parent : origin->path);
    size_t index = grouping_find(grouping, split, is_mpi ? node->name : NAME_OTHER);

    array_at(&mpi->rows, index)->called = is_mpi;
    return index;
}

static void add_calls(struct mpi *mpi)
{
    struct grouping *grouping = &mpi->grouping;
    const struct profile *profile = grouping->profile;
    uint32_t *outer = tree_find_recursion(&profile->paths, profile->names.count);

    array_for_each(call, &profile->measures.calls) {
        struct call counted = *call;

        if (!profile_path_is_mpi(profile, call->origin.path) ||
            !grouping_selects(grouping, &call->origin))
            continue;
        if (outer[call->origin.path] && grouping_selects_path(grouping, outer[call->origin.path]))
            counted.total_ns = 0;

        size_t index = find_function(mpi, &call->origin);
        call_add(&mpi->rows.items[index].sum, &counted);
        if (call->timed)
            grouping_spread(grouping, index, profile_process_of(profile, call->origin.thread)->rank,
                            counted.total_ns);
    }
    free(outer);
}

static void add_traffic(struct mpi *mpi)
{
    array_for_each(traffic, &mpi->grouping.profile->measures.traffic) {
        if (!grouping_selects(&mpi->grouping, &traffic->origin))
            continue;

        size_t index = find_function(mpi, &traffic->origin);
        struct function *row = &mpi->rows.items[index];
        row->sent_bytes += traffic_is_sent(traffic) ? traffic->bytes : 0;
        row->received_bytes += traffic_is_received(traffic) ? traffic->bytes : 0;
    }
}

static void add_cells(const void *context, const struct group *group, size_t index,
                      struct table *table)
{
    const struct mpi *mpi = context;
    const struct function *row = &mpi->rows.items[index];

    table_add(table, cell_text(mpi->grouping.profile->names.items[group->subject].text),
              cell_if(row->called, cell_count(row->sum.calls)),
              cell_if(row->sum.timed, cell_seconds(row->sum.total_ns)), cell_count(row->sent_bytes),
              cell_count(row->received_bytes));
}

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    static const struct row_layout layout = {columns, LENGTH(columns), true, add_cells};
    struct mpi mpi = {0};

    grouping_init(&mpi.grouping, profile, query);
    add_calls(&mpi);
    add_traffic(&mpi);
    for (size_t i = 0; i < mpi.rows.count; i++)
        mpi.grouping.groups.items[i].order = largest_first(mpi.rows.items[i].sum.total_ns);
    grouping_write(&mpi.grouping, &layout, &mpi, table);
    grouping_finish(&mpi.grouping);
    array_finish(&mpi.rows);
}

const struct view mpi_view = {
    .name = "mpi",
    .description = "MPI functions, with their time and data",
    .options = SPLIT_AND_SELECT,
    .when_empty = "The job made no MPI call, or --view sources says why none was recorded.",
    .replays = REPLAYS_EVENTS,
    .fill = fill,
};
