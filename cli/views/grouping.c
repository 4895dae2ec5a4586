/* Sorts measures into a view's rows. */
#include "cli/views/grouping.h"

#include <string.h>

#include "shared/util/memory.h"

static bool *find_paths_inside(const struct profile *profile, const char *glob)
{
    const struct tree_node *nodes = profile->paths.nodes.items;
    bool *inside = memory_new(profile->paths.nodes.count, sizeof(*inside));

    for (uint32_t path = 1; path < profile->paths.nodes.count; path++) {
        const char *name = profile_path_name(profile, path)->text;

        inside[path] = inside[nodes[path].parent] || query_glob_matches(glob, name);
    }
    return inside;
}

void grouping_init(struct grouping *grouping, const struct profile *profile,
                   const struct query *query)
{
    bool by_host = query->options & BY_HOST;

    *grouping = (struct grouping){.profile = profile, .query = query};
    if (query->options & SELECT_REGION)
        grouping->inside = find_paths_inside(profile, query->region);
    else if (query->options & OUTSIDE_MPI)
        grouping->inside = profile_find_paths_outside_mpi(profile);
    grouping->scope_count = by_host ? profile->hosts.count : 1;
    grouping->scopes = memory_new(grouping->scope_count, sizeof(*grouping->scopes));
    array_for_each(rank, &profile->ranks) {
        uint32_t host = profile->files.items[profile->processes.items[rank->process].file].host;

        if (!query_selects_rank(query, rank->number))
            continue;
        array_append(&grouping->scopes[by_host ? host : 0], rank->number);
        grouping->rank_count++;
    }
}

void grouping_finish(struct grouping *grouping)
{
    for (size_t i = 0; i < grouping->scope_count; i++)
        array_finish(&grouping->scopes[i]);
    free(grouping->scopes);
    free(grouping->inside);
    array_finish(&grouping->groups);
    array_finish(&grouping->wholes_ns);
    map_finish(&grouping->splits);
    map_finish(&grouping->indexes);
}

bool grouping_selects_path(const struct grouping *grouping, uint32_t path)
{
    return !grouping->inside || grouping->inside[path];
}

bool grouping_selects(const struct grouping *grouping, const struct origin *origin)
{
    return grouping_selects_path(grouping, origin->path) &&
           query_selects_rank(grouping->query,
                              profile_process_of(grouping->profile, origin->thread)->rank);
}

struct split grouping_split(const struct grouping *grouping, const struct origin *origin,
                            uint32_t around)
{
    const struct profile *profile = grouping->profile;
    const struct process *process = profile_process_of(profile, origin->thread);
    unsigned options = grouping->query->options;
    struct split split = SPLIT_NONE;

    if (options & BY_HOST)
        split.host = (int32_t)profile->files.items[process->file].host;
    if (options & BY_RANK)
        split.rank = process->rank;
    if (options & BY_PROCESS)
        split.process = (int32_t)(process - profile->processes.items);
    if (options & BY_THREAD)
        split.thread = profile->threads.items[origin->thread].number;
    if (options & BY_REGION && around != 0)
        split.region = (int32_t)profile->paths.nodes.items[around].name;
    if (options & BY_TIME)
        split.interval = (int32_t)origin->interval;
    return split;
}

static uint64_t find_split_id(struct grouping *grouping, struct split split)
{
    if (!grouping->last_split_id || memcmp(&split, &grouping->last_split, sizeof(split)) != 0) {
        union map_value *id = map_put(&grouping->splits, &split, sizeof(split));

        if (!id->number)
            id->number = grouping->splits.count;
        grouping->last_split = split;
        grouping->last_split_id = id->number;
    }
    return grouping->last_split_id;
}

size_t grouping_find(struct grouping *grouping, struct split split, uint64_t subject)
{
    const uint64_t key[] = {find_split_id(grouping, split), subject};
    union map_value *index = map_put(&grouping->indexes, key, sizeof(key));

    if (!index->number) {
        *array_push(&grouping->groups) = (struct group){.split = split,
                                                        .split_id = (uint32_t)key[0],
                                                        .subject = subject,
                                                        .spread = {.rank = -1, .first_absent = -1}};
        index->number = grouping->groups.count;
    }
    return index->number - 1;
}

void grouping_add_to_whole(struct grouping *grouping, size_t index, uint64_t time_ns)
{
    *array_at(&grouping->wholes_ns, grouping->groups.items[index].split_id) += time_ns;
}

struct cell grouping_share(const struct grouping *grouping, const struct group *group,
                           uint64_t time_ns)
{
    uint64_t whole_ns = group->split_id < grouping->wholes_ns.count
                            ? grouping->wholes_ns.items[group->split_id]
                            : 0;

    return whole_ns ? cell_number((double)time_ns / (double)whole_ns) : CELL_NULL;
}

static const number_list *scope_of(const struct grouping *grouping, const struct group *group)
{
    return &grouping->scopes[MAX(group->split.host, 0)];
}

static void close_rank(struct spread *spread, const number_list *scope)
{
    if (spread->rank < 0)
        return;
    /* Until a rank is absent, those that were added are the first of the scope. */
    if (spread->first_absent < 0 && spread->count < scope->count &&
        scope->items[spread->count] < spread->rank)
        spread->first_absent = scope->items[spread->count];
    if (spread->count == 0 || spread->rank_ns < spread->min_ns) {
        spread->min_ns = spread->rank_ns;
        spread->fastest = spread->rank;
    }
    if (spread->count == 0 || spread->rank_ns > spread->max_ns) {
        spread->max_ns = spread->rank_ns;
        spread->slowest = spread->rank;
    }
    spread->sum_ns += spread->rank_ns;
    spread->count++;
    spread->rank = -1;
    spread->rank_ns = 0;
}

void grouping_spread(struct grouping *grouping, size_t index, int32_t rank, uint64_t time_ns)
{
    struct group *group = &grouping->groups.items[index];

    if (rank < 0)
        return;
    if (rank != group->spread.rank)
        close_rank(&group->spread, scope_of(grouping, group));
    group->spread.rank = rank;
    group->spread.rank_ns += time_ns;
}

static const struct column spread_columns[] = {
    {"rank_min_s", COLUMN_SECONDS, COLUMN_DETAIL},
    {"rank_mean_s", COLUMN_SECONDS, COLUMN_DATA_ONLY},
    {"rank_max_s", COLUMN_SECONDS, COLUMN_SPARE},
    {"fastest_rank", COLUMN_ID, COLUMN_DATA_ONLY},
    {"slowest_rank", COLUMN_ID, COLUMN_SPARE},
};

/* A rank that never got there spent no time there, and so is the fastest. */
static void add_spread_cells(const struct grouping *grouping, const struct group *group,
                             struct table *table)
{
    const number_list *scope = scope_of(grouping, group);
    struct spread spread = group->spread;

    close_rank(&spread, scope);
    if (spread.count == 0) {
        table_add(table, CELL_NULL, CELL_NULL, CELL_NULL, CELL_NULL, CELL_NULL);
        return;
    }
    if (spread.count < scope->count) {
        spread.min_ns = 0;
        spread.fastest =
            spread.first_absent >= 0 ? spread.first_absent : scope->items[spread.count];
    }
    table_add(table, cell_estimated_if(group->estimated, cell_seconds(spread.min_ns)),
              cell_seconds(spread.sum_ns / MAX(spread.count, scope->count)),
              cell_estimated_if(group->estimated, cell_seconds(spread.max_ns)),
              cell_id(spread.fastest), cell_id(spread.slowest));
}

void split_add_columns(unsigned options, struct table *table)
{
    /* In the order of the BY_ options. */
    static const struct column columns[] = {
        {"host", COLUMN_TEXT, 0}, {"rank", COLUMN_ID, 0},     {"process", COLUMN_ID, 0},
        {"thread", COLUMN_ID, 0}, {"region", COLUMN_TEXT, 0}, {"time_s", COLUMN_MOMENT, 0},
    };

    for (size_t i = 0; i < LENGTH(columns); i++) {
        if (options & 1U << i)
            table_add_columns(table, &columns[i], 1);
    }
}

static const char *region_of(const struct profile *profile, const struct split *split)
{
    return split->region < 0 ? "" : profile->names.items[split->region].text;
}

void split_add_cells(const struct grouping *grouping, unsigned options, const struct split *split,
                     struct table *table)
{
    const struct profile *profile = grouping->profile;
    const struct window *window = &grouping->query->window;

    if (options & BY_HOST)
        table_add(table, cell_text(split->host < 0 ? NULL : profile->hosts.items[split->host]));
    if (options & BY_RANK)
        table_add(table, cell_id(split->rank));
    if (options & BY_PROCESS)
        table_add(table, split->process < 0
                             ? CELL_NULL
                             : cell_id(profile->processes.items[split->process].row.pid));
    if (options & BY_THREAD)
        table_add(table, cell_id(split->thread));
    if (options & BY_REGION)
        table_add(table, cell_text(region_of(profile, split)));
    if (options & BY_TIME)
        table_add(table,
                  cell_seconds(window->since_ns + (uint64_t)split->interval * window->interval_ns));
}

static int compare_groups(const void *left, const void *right, void *context)
{
    const struct grouping *grouping = context;
    const struct group *a = &grouping->groups.items[*(const size_t *)left];
    const struct group *b = &grouping->groups.items[*(const size_t *)right];
    /* As unsigned numbers, the unknown parts of a split come last. */
    const int orders[] = {
        COMPARE((uint32_t)a->split.host, (uint32_t)b->split.host),
        COMPARE((uint32_t)a->split.rank, (uint32_t)b->split.rank),
        COMPARE((uint32_t)a->split.process, (uint32_t)b->split.process),
        COMPARE((uint32_t)a->split.thread, (uint32_t)b->split.thread),
        COMPARE(a->split.interval, b->split.interval),
        COMPARE((uint32_t)a->split.region, (uint32_t)b->split.region),
        COMPARE(a->order, b->order),
    };

    for (size_t i = 0; i < LENGTH(orders); i++) {
        if (orders[i])
            return orders[i];
    }
    return COMPARE(a->subject, b->subject);
}

void grouping_write(struct grouping *grouping, const struct row_layout *layout, const void *context,
                    struct table *table)
{
    unsigned options = grouping->query->options;
    bool has_spread = layout->has_spread && !(options & (BY_RANK | BY_PROCESS));
    size_t count = grouping->groups.count;
    size_t *order = memory_new(count, sizeof(*order));

    split_add_columns(options, table);
    table_add_columns(table, layout->columns, layout->column_count);
    for (size_t i = 0; i < LENGTH(spread_columns) && has_spread; i++) {
        struct column column = spread_columns[i];

        if (grouping->rank_count < 2)
            column.flags = COLUMN_DATA_ONLY;
        table_add_columns(table, &column, 1);
    }

    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof(*order), compare_groups, grouping);
    for (size_t i = 0; i < count; i++) {
        const struct group *group = &grouping->groups.items[order[i]];

        split_add_cells(grouping, options, &group->split, table);
        layout->add_cells(context, group, order[i], table);
        if (has_spread)
            add_spread_cells(grouping, group, table);
    }
    free(order);
}
