/* The stacks and hang views: where each thread stood, with equal places merged. */
#include "cli/views/paths.h"
#include "cli/views/rank_text.h"
#include "cli/views/standstill_text.h"

/* In a region, a sample that is older no longer tells threads apart. */
#define FRESH_SAMPLE_NS (2 * NS_PER_S)

struct place {
    struct position latest; /* Of the thread that was sampled last. */
    uint32_t stack;         /* What all its threads have in common, or 0. */
    uint32_t caller;        /* Of the open MPI call; 0 if unknown, PROFILE_NONE if several. */
    rank_list ranks;
    number_list awaited;
    enum outlook outlook;
    uint64_t threads;
    uint64_t inside_ns; /* The longest. */
};

struct stacks {
    struct grouping grouping;
    struct standstill standstill;
    ARRAY(struct place) rows;
    struct map subjects;
    struct map added_sets; /* By row and set. */
    const struct table_path *measured;
    const struct table_path *sampled;
    bool any_measured;
};

static const struct column columns[] = {
    {"ranks", COLUMN_RANKS, 0},
    {"threads", COLUMN_COUNT, 0},
    {"path", COLUMN_PATH, 0},
    {"call_site", COLUMN_TEXT, COLUMN_SPARE},
    {"called_from", COLUMN_PATH, 0},
    {"waiting_on", COLUMN_RANKS, 0},
    {"waiting_s", COLUMN_SECONDS, 0},
    {"deadlocked", COLUMN_BOOLEAN, 0},
    {"polling", COLUMN_BOOLEAN, COLUMN_DATA_ONLY},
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

/*
 * Returns the outermost frame of the last sample that is an MPI function, or 0. An MPI that is
 * linked statically is known only by the name of the open call.
 */
static uint32_t find_mpi_frame(const struct profile *profile, const struct position *position)
{
    const struct tree_node *nodes = profile->stacks.nodes.items;
    uint32_t path = position->origin.path;
    const char *call =
        profile_path_is_mpi(profile, path) ? profile_path_name(profile, path)->text : NULL;
    uint32_t frame = 0;

    for (uint32_t node = position->stack; node; node = nodes[node].parent) {
        if (profile_frame_is_mpi(profile, node) ||
            profile->names.items[nodes[node].name].text == call)
            frame = node;
    }
    return frame;
}

/* Returns the callers of the open MPI call, if the last sample was taken inside it, or else 0. */
static uint32_t find_caller(const struct profile *profile, const struct position *position)
{
    uint32_t frame = find_mpi_frame(profile, position);

    if (!profile_path_is_mpi(profile, position->origin.path) ||
        add_capped(position->sampled_ns, position->inside_ns) < position->seen_ns)
        return 0;
    return frame ? profile->stacks.nodes.items[frame].parent : 0;
}

/* Ranks in one MPI call are caught anywhere in its loop, which must not tell them apart. */
static uint32_t find_telling_stack(const struct profile *profile, const struct position *position)
{
    if (profile_path_is_mpi(profile, position->origin.path) ||
        (position->origin.path && position->sampled_ns + FRESH_SAMPLE_NS < position->seen_ns))
        return 0;
    return find_mpi_frame(profile, position) ?: position->stack;
}

static void add_wait(struct stacks *stacks, size_t row, size_t index)
{
    const struct standstill *standstill = &stacks->standstill;
    const uint32_t key[] = {(uint32_t)row, standstill->set_of[index]};
    struct place *place = &stacks->rows.items[row];

    place->outlook = standstill->outlooks[index];
    if (key[1] == PROFILE_NONE || map_put(&stacks->added_sets, key, sizeof(key))->number++)
        return;
    array_for_each(rank, &standstill->sets.items[key[1]].ranks)
        array_append(&place->awaited, *rank);
}

static void add_position(struct stacks *stacks, size_t index)
{
    struct grouping *grouping = &stacks->grouping;
    const struct position *position = &stacks->standstill.positions->items[index];
    const struct origin *origin = &position->origin;
    int32_t rank = profile_process_of(grouping->profile, origin->thread)->rank;
    uint32_t stack = find_telling_stack(grouping->profile, position);
    const uint32_t key[] = {origin->path, stack, position->call_site,
                            stacks->standstill.outlooks[index]};
    union map_value *subject = map_put(&stacks->subjects, key, sizeof(key));

    subject->number = subject->number ?: stacks->subjects.count;

    size_t row =
        grouping_find(grouping, grouping_split(grouping, origin, origin->path), subject->number);
    struct place *place = array_at(&stacks->rows, row);
    if (place->threads++ == 0) {
        /* Measured places come first, then main threads, each in order of their first rank. */
        bool is_main = grouping->profile->threads.items[origin->thread].number == 0;
        uint64_t vagueness = origin->path ? 0 : !position->stack ? 3 : 2 - is_main;

        grouping->groups.items[row].order = vagueness << 32 | (uint32_t)rank;
        place->latest = *position;
        place->stack = stack;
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
    add_wait(stacks, row, index);
}

/* One that takes a message from anybody does not wait for itself. */
static struct cell spell_awaited(const struct stacks *stacks, struct place *place,
                                 struct table *table)
{
    int32_t own = profile_process_of(stacks->grouping.profile, place->latest.origin.thread)->rank;
    rank_list awaited = {0};

    array_sort(&place->awaited, numbers_compare);
    array_for_each(rank, &place->awaited) {
        if (*rank != own || place->threads > 1 || place->awaited.count == 1)
            rank_text_add(&awaited, *rank);
    }

    struct cell cell = table_keep(table, rank_text_spell(&awaited));
    array_finish(&awaited);
    return cell;
}

static void add_cells(const void *context, const struct group *group UNUSED, size_t index,
                      struct table *table)
{
    const struct stacks *stacks = context;
    const struct profile *profile = stacks->grouping.profile;
    struct place *place = &stacks->rows.items[index];
    const struct position *latest = &place->latest;
    uint32_t path = latest->origin.path;
    char *site = standstill_spell_call_site(profile, latest);
    bool waiting = profile_path_is_mpi(profile, path) && place->inside_ns > 0;

    table_add(
        table, table_keep(table, rank_text_spell(&place->ranks)), cell_count(place->threads),
        path ? paths_cell(stacks->measured, path)
             : cell_if(place->stack, paths_cell(stacks->sampled, place->stack)),
        site ? table_keep(table, site) : CELL_NULL,
        place->caller && place->caller != PROFILE_NONE ? paths_cell(stacks->sampled, place->caller)
                                                       : CELL_NULL,
        spell_awaited(stacks, place, table), cell_if(waiting, cell_seconds(place->inside_ns)),
        cell_if(place->outlook != OUTLOOK_UNKNOWN,
                cell_boolean(place->outlook == OUTLOOK_DEADLOCKED)),
        cell_if(waiting, cell_boolean(latest->is_polling)),
        cell_if(latest->stack, cell_seconds(subtract_capped(latest->seen_ns, latest->sampled_ns))),
        cell_if(latest->stack, paths_cell(stacks->sampled, latest->stack)));
}

static void fill(const struct profile *profile, const position_list *positions,
                 const struct query *query, struct table *table)
{
    static const struct row_layout layout = {columns, LENGTH(columns), false, add_cells};
    struct stacks stacks = {
        .measured = paths_for_table(profile, &profile->paths, table),
        .sampled = paths_for_table(profile, &profile->stacks, table),
    };

    grouping_init(&stacks.grouping, profile, query);
    standstill_init(&stacks.standstill, profile, positions);
    for (size_t i = 0; i < positions->count; i++) {
        if (is_shown(profile, &positions->items[i]) &&
            grouping_selects(&stacks.grouping, &positions->items[i].origin))
            add_position(&stacks, i);
    }
    grouping_write(&stacks.grouping, &layout, &stacks, table);
    /* With no measured call, the last column only repeats the path. */
    if (!stacks.any_measured)
        table->columns.items[table->columns.count - 1].flags = COLUMN_DATA_ONLY;
    standstill_finish(&stacks.standstill);
    grouping_finish(&stacks.grouping);
    array_for_each(place, &stacks.rows) {
        array_finish(&place->ranks);
        array_finish(&place->awaited);
    }
    array_finish(&stacks.rows);
    map_finish(&stacks.subjects);
    map_finish(&stacks.added_sets);
}

static void fill_stacks(const struct profile *profile, const struct query *query,
                        struct table *table)
{
    fill(profile, &profile->positions, query, table);
}

static void fill_hang(const struct profile *profile, const struct query *query, struct table *table)
{
    fill(profile, &profile->hang_positions, query, table);
}

static char *explain_stacks(const struct profile *profile)
{
    return standstill_tell(profile, &profile->positions).text;
}

static char *explain_hang(const struct profile *profile)
{
    return standstill_tell(profile, &profile->hang_positions).text;
}

const struct view stacks_view = {
    .name = "stacks",
    .description = "where each thread stands, or stood at its end",
    .options = SPLIT_AND_SELECT & ~(BY_TIME | SELECT_WINDOW),
    .source = "stacks",
    .has_stacks = true,
    .fill = fill_stacks,
    .explain = explain_stacks,
};

const struct view hang_view = {
    .name = "hang",
    .description = "where each thread was when its node seemed to hang",
    .options = SPLIT_AND_SELECT & ~(BY_TIME | SELECT_WINDOW),
    .when_empty = "No node's ranks all waited in MPI for as long as --hang-after.",
    .source = "stacks",
    .has_stacks = true,
    .fill = fill_hang,
    .explain = explain_hang,
};
