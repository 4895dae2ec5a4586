/* The hotspots view: sampled functions. */
#include "cli/views/groups.h"
#include "cli/views/sampled.h"
#include "shared/util/memory.h"

struct hotspot {
    struct sampled_sum sum;
    uint32_t location; /* Its line with the most samples. */
    uint64_t location_samples;
    uint32_t host; /* The name of the real function in which its copy has the most time. */
    uint64_t host_ns;
};

struct hotspots {
    struct grouping grouping;
    ARRAY(struct hotspot) rows;
    struct map host_times; /* By row and host. */
    uint32_t *outer;       /* By node: the nearest caller that is the same function. */
    const char **files; /* By name: a file of it, for a function that was only seen as a caller. */
};

static const struct column columns[] = {
    {"name", COLUMN_TEXT, 0},
    {"module", COLUMN_FILE, COLUMN_DETAIL},
    {"group", COLUMN_TEXT, COLUMN_DATA_ONLY},
    {"file", COLUMN_FILE, COLUMN_SPARE},
    {"line", COLUMN_ID, COLUMN_SPARE},
    {"samples", COLUMN_COUNT, COLUMN_DETAIL},
    {"self_fraction", COLUMN_FRACTION, 0},
    {"self_cpu_s", COLUMN_SECONDS, COLUMN_WEIGHT},
    {"total_cpu_s", COLUMN_SECONDS, 0},
    {"inlined_into", COLUMN_TEXT, 0},
};

/* A function that is not inlined is its own host. */
static void add_to_host(struct hotspots *hotspots, size_t index, const struct sampled_node *node)
{
    const struct profile *profile = hotspots->grouping.profile;
    struct hotspot *row = &hotspots->rows.items[index];
    uint32_t host = node->node;

    while (host && profile_frame_is_inlined(profile, host))
        host = profile->stacks.nodes.items[host].parent;

    const uint64_t key[] = {index, profile->stacks.nodes.items[host].name};
    uint64_t time_ns = map_put(&hotspots->host_times, key, sizeof(key))->number +=
        node->sum.total_ns;
    if (time_ns >= row->host_ns) {
        row->host = (uint32_t)key[1];
        row->host_ns = time_ns;
    }
}

static void add_node(void *context, const struct sampled_node *node)
{
    struct hotspots *hotspots = context;
    struct grouping *grouping = &hotspots->grouping;
    uint32_t name = grouping->profile->stacks.nodes.items[node->node].name;
    size_t index = grouping_find(grouping, node->split, name);
    struct sampled_sum *sum = &array_at(&hotspots->rows, index)->sum;

    sum->samples += node->sum.samples;
    sum->self_ns += node->sum.self_ns;
    if (!hotspots->outer[node->node])
        sum->total_ns += node->sum.total_ns;
    add_to_host(hotspots, index, node);
    grouping_add_to_whole(grouping, index, node->sum.self_ns);
    grouping_spread(grouping, index, node->rank, node->sum.self_ns);
    /* Functions with no time of their own follow, by their total. */
    grouping->groups.items[index].order =
        sum->self_ns ? largest_first(sum->self_ns) / 2 : largest_first(sum->total_ns);
}

static void find_lines(struct hotspots *hotspots)
{
    struct grouping *grouping = &hotspots->grouping;
    const struct profile *profile = grouping->profile;
    struct map counts = {0};

    array_for_each(location, &profile->locations) {
        if (*location->file && !hotspots->files[location->name])
            hotspots->files[location->name] = location->file;
    }
    array_for_each(sample, &profile->measures.samples) {
        uint32_t place = sampled_frame(grouping, sample).location;
        const struct location *location = &profile->locations.items[place];

        if (!*location->file || !sample->samples || !sampled_selects(grouping, sample))
            continue;

        struct split split = grouping_split(grouping, &sample->origin, sample->origin.path);
        const uint64_t key[] = {grouping_find(grouping, split, location->name) << 32 |
                                    location->line,
                                (uintptr_t)location->file};
        uint64_t samples = map_put(&counts, key, sizeof(key))->number += sample->samples;
        struct hotspot *row = array_at(&hotspots->rows, key[0] >> 32);
        if (samples > row->location_samples) {
            row->location = place;
            row->location_samples = samples;
        }
    }
    map_finish(&counts);
}

static void add_cells(const void *context, const struct group *group, size_t index,
                      struct table *table)
{
    const struct hotspots *hotspots = context;
    const struct profile *profile = hotspots->grouping.profile;
    const struct hotspot *row = &hotspots->rows.items[index];
    const struct name *name = &profile->names.items[group->subject];
    const struct location *location = &profile->locations.items[row->location];

    table_add(
        table, cell_text(name->text), cell_text(name->module),
        cell_text(groups_find(hotspots->grouping.query, name)),
        cell_text(*location->file ? location->file : hotspots->files[group->subject]),
        cell_if(location->line > 0, cell_id(location->line)), cell_count(row->sum.samples),
        grouping_share(&hotspots->grouping, group, row->sum.self_ns),
        cell_seconds(row->sum.self_ns), cell_seconds(row->sum.total_ns),
        cell_if(row->host != group->subject, cell_text(profile->names.items[row->host].text)));
}

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    static const struct row_layout layout = {columns, LENGTH(columns), true, add_cells};
    struct hotspots hotspots = {
        .outer = tree_find_recursion(&profile->stacks, profile->names.count),
        .files = memory_new(profile->names.count, sizeof(*hotspots.files)),
    };

    grouping_init(&hotspots.grouping, profile, query);
    sampled_walk(&hotspots.grouping, add_node, &hotspots);
    find_lines(&hotspots);
    grouping_write(&hotspots.grouping, &layout, &hotspots, table);
    grouping_finish(&hotspots.grouping);
    array_finish(&hotspots.rows);
    map_finish(&hotspots.host_times);
    free(hotspots.outer);
    free((void *)hotspots.files);
}

const struct view hotspots_view = {
    .name = "hotspots",
    .description = "sampled functions, by their own CPU time",
    .options = SPLIT_AND_SELECT | GROUP_NAMES,
    .own_time = "self_cpu_s",
    .when_empty = SAMPLED_WHEN_EMPTY,
    .replays = REPLAYS_SAMPLES,
    .fill = fill,
};
