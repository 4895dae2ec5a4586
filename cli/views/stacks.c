/* The stacks view: where each thread stood at the end, with equal places merged. */
#include "cli/views/paths.h"
#include "cli/views/rank_text.h"
#include "shared/util/memory.h"

/* In a subject, it tells a sampled stack from a measured path. */
#define SAMPLED_BIT (UINT64_C(1) << 63)

struct place {
    struct position latest; /* Of the thread that was sampled last. */
    uint32_t caller; /* The stack around the open MPI call; 0 if unknown, or PROFILE_NONE if they
                        differ. */
    rank_list ranks;
    uint64_t threads;
    uint64_t inside_ns; /* The longest. */
};

struct stacks {
    struct grouping grouping;
    ARRAY(struct place) rows;
    const struct table_path *measured;
    const struct table_path *sampled;
    bool any_measured;
};

static const struct column columns[] = {
    {"ranks", COLUMN_RANKS, 0},
    {"threads", COLUMN_COUNT, 0},
    {"path", COLUMN_PATH, 0},
    {"called_from", COLUMN_PATH, 0},
    {"waiting_on", COLUMN_RANKS, 0},
    {"waiting_s", COLUMN_SECONDS, 0},
    {"deadlocked", COLUMN_BOOLEAN, 0},
    {"sample_age_s", COLUMN_SECONDS, COLUMN_DETAIL},
    {"sampled_path", COLUMN_PATH, COLUMN_DETAIL},
};

/* Of a wrapper or a helper, only a known place is of interest, and only if it did not finish. */
static bool is_shown(const struct profile *profile, const struct position *position)
{
    const struct process *process = profile_process_of(profile, position->origin.thread);
    const struct rank *rank = profile_find_rank(profile, process->rank);
    uint32_t program = rank ? rank->process : profile->main_process;
    bool succeeded =
        process->row.state == PERFD__V1__PROCESS__STATE__EXITED && !process->row.exit_code;

    if (profile_is_launcher(profile, process))
        return false;
    return position->origin.path || (position->stack && !process->wrapper && !succeeded) ||
           profile->threads.items[position->origin.thread].process == program;
}

/* Returns the callers of the open MPI call, if the last sample was taken inside it, or else 0. */
static uint32_t find_caller(const struct profile *profile, const struct position *position)
{
    const struct tree_node *nodes = profile->stacks.nodes.items;
    const char *call = profile_path_name(profile, position->origin.path)->text;
    uint64_t end_ns = profile_process_of(profile, position->origin.thread)->life.end_ns;
    uint32_t caller = 0;

    if (!profile_path_is_mpi(profile, position->origin.path) ||
        add_capped(position->sampled_ns, position->inside_ns) < end_ns)
        return 0;
    for (uint32_t node = position->stack; node; node = nodes[node].parent) {
        if (text_ends_with(profile->names.items[nodes[node].name].text, call))
            caller = nodes[node].parent;
    }
    return caller;
}

static void add_position(struct stacks *stacks, const struct position *position)
{
    struct grouping *grouping = &stacks->grouping;
    const struct origin *origin = &position->origin;
    int32_t rank = profile_process_of(grouping->profile, origin->thread)->rank;
    uint64_t subject = origin->path ? (uint64_t)((uint32_t)position->peer + 1) << 31 | origin->path
                                    : SAMPLED_BIT | position->stack;
    size_t index = grouping_find(grouping, grouping_split(grouping, origin, origin->path), subject);
    struct place *place = array_at(&stacks->rows, index);

    if (place->threads++ == 0) {
        /* Measured places come first, then sampled ones, each in order of their first rank. */
        uint64_t vagueness = origin->path ? 0 : 1 + !position->stack;

        grouping->groups.items[index].order = vagueness << 32 | (uint32_t)rank;
        place->latest = *position;
    }
    if (position->stack &&
        (!place->latest.stack || position->sampled_ns > place->latest.sampled_ns))
        place->latest = *position;

    uint32_t caller = find_caller(grouping->profile, position);
    if (caller)
        place->caller = place->caller && place->caller != caller ? PROFILE_NONE : caller;
    stacks->any_measured |= origin->path != 0;
    place->inside_ns = MAX(place->inside_ns, position->inside_ns);
    rank_text_add(&place->ranks, rank);
}

static void add_cells(const void *context, const struct group *group UNUSED, size_t index,
                      struct table *table)
{
    const struct stacks *stacks = context;
    const struct place *place = &stacks->rows.items[index];
    uint32_t path = place->latest.origin.path;
    int32_t peer = place->latest.peer;
    struct cell sampled =
        cell_if(place->latest.stack != 0, paths_cell(stacks->sampled, place->latest.stack));
    uint64_t end_ns =
        profile_process_of(stacks->grouping.profile, place->latest.origin.thread)->life.end_ns;
    bool waiting = profile_path_is_mpi(stacks->grouping.profile, path) && place->inside_ns > 0;

    table_add(
        table, table_keep(table, rank_text_spell(&place->ranks)), cell_count(place->threads),
        path ? paths_cell(stacks->measured, path) : sampled,
        place->caller && place->caller != PROFILE_NONE ? paths_cell(stacks->sampled, place->caller)
                                                       : CELL_NULL,
        peer < 0 ? CELL_NULL : table_keep(table, text_format("%d", peer)),
        cell_if(waiting, cell_seconds(place->inside_ns)), CELL_NULL,
        cell_if(sampled.known, cell_seconds(subtract_capped(end_ns, place->latest.sampled_ns))),
        sampled);
}

static int compare_ranks(const void *left, const void *right, void *context)
{
    uint32_t a = ((const struct position *)left)->origin.thread;
    uint32_t b = ((const struct position *)right)->origin.thread;
    int order = COMPARE(profile_process_of(context, a)->rank, profile_process_of(context, b)->rank);

    return order ? order : COMPARE(a, b);
}

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    static const struct row_layout layout = {columns, LENGTH(columns), false, add_cells};
    size_t count = profile->positions.count;
    struct position *positions = memory_copy(profile->positions.items, count * sizeof(*positions));
    struct stacks stacks = {
        .measured = paths_for_table(profile, &profile->paths, table),
        .sampled = paths_for_table(profile, &profile->stacks, table),
    };

    qsort_r(positions, count, sizeof(*positions), compare_ranks, (void *)profile);
    grouping_init(&stacks.grouping, profile, query);
    for (size_t i = 0; i < count; i++) {
        if (is_shown(profile, &positions[i]) &&
            grouping_selects(&stacks.grouping, &positions[i].origin))
            add_position(&stacks, &positions[i]);
    }
    grouping_write(&stacks.grouping, &layout, &stacks, table);
    /* With no measured call, the last column only repeats the path. */
    if (!stacks.any_measured)
        table->columns.items[table->columns.count - 1].flags = COLUMN_DATA_ONLY;
    grouping_finish(&stacks.grouping);
    array_for_each(place, &stacks.rows)
        array_finish(&place->ranks);
    array_finish(&stacks.rows);
    free(positions);
}

const struct view stacks_view = {
    .name = "stacks",
    .description = "where each thread was at the end",
    .options = SPLIT_AND_SELECT & ~(BY_TIME | SELECT_WINDOW),
    .fill = fill,
};
