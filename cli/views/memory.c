/* The memory view: what each path allocated, and what it never freed. */
#include "cli/views/gpu_place.h"
#include "cli/views/heap_path.h"
#include "cli/views/notes.h"
#include "cli/views/paths.h"

struct memory {
    struct grouping grouping;
    ARRAY(struct allocations) rows; /* Their stacks are nodes of the tree. */
    struct tree tree;
    const struct table_path *paths;
};

static const struct column columns[] = {
    {"path", COLUMN_PATH, COLUMN_DISTINCT},
    {"space", COLUMN_TEXT, 0},
    {"allocations", COLUMN_COUNT, 0},
    {"allocated_bytes", COLUMN_BYTES, COLUMN_DETAIL},
    {"peak_bytes", COLUMN_BYTES, COLUMN_WEIGHT},
    {"leaked_bytes", COLUMN_BYTES, 0},
};

static void add_cells(const void *context, UNUSED const struct group *group, size_t index,
                      struct table *table)
{
    const struct memory *memory = context;
    const struct allocations *sum = &memory->rows.items[index];

    table_add(table, paths_cell(memory->paths, sum->stack),
              cell_text(memory->grouping.profile->names.items[sum->space].text),
              cell_count(sum->count), cell_count(sum->bytes), cell_count(sum->peak_bytes),
              cell_count(sum->live_bytes));
}

static uint32_t find_node(const struct profile *profile, const struct allocations *row,
                          struct tree *tree)
{
    if (row->is_heap)
        return heap_path_find(profile, row, tree);
    if (gpu_place_is_stack(profile, (struct gpu_place){row->origin.path, row->stack, 0}))
        return tree_copy_path(tree, &profile->stacks, row->stack);
    return tree_copy_path(tree, &profile->paths, row->origin.path);
}

static bool is_of_job(const struct profile *profile, const struct allocations *row)
{
    return !row->is_heap ||
           (!profile_is_launcher(profile, profile_process_of(profile, row->origin.thread)) &&
            !heap_path_is_of_perfd(profile, row));
}

static void add_row(struct memory *memory, const struct allocations *row)
{
    struct grouping *grouping = &memory->grouping;
    uint32_t node = find_node(grouping->profile, row, &memory->tree);
    size_t index = grouping_find(grouping, grouping_split(grouping, &row->origin, row->origin.path),
                                 (uint64_t)row->space << 32 | node);
    struct allocations *sum = array_at(&memory->rows, index);
    *sum = (struct allocations){
        .stack = node,
        .space = row->space,
        .count = sum->count + row->count,
        .bytes = sum->bytes + row->bytes,
        .peak_bytes = sum->peak_bytes + row->peak_bytes,
        .live_bytes = sum->live_bytes + row->live_bytes,
    };
    grouping->groups.items[index].order = largest_first(sum->peak_bytes);
}

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    static const struct row_layout layout = {columns, LENGTH(columns), false, add_cells};
    struct memory memory = {0};

    tree_init(&memory.tree);
    grouping_init(&memory.grouping, profile, query);
    array_for_each(row, &profile->allocations) {
        if (is_of_job(profile, row) && grouping_selects(&memory.grouping, &row->origin))
            add_row(&memory, row);
    }
    memory.paths = paths_for_table(profile, &memory.tree, table);
    grouping_write(&memory.grouping, &layout, &memory, table);
    grouping_finish(&memory.grouping);
    array_finish(&memory.rows);
    tree_finish(&memory.tree);
}

/* To someone who looks at the heap, it is no news that there was no GPU. */
static void note_sources(const struct profile *profile, text_list *notes)
{
    if (profile->devices.count || !profile->allocations.count)
        notes_on_source(profile, "cuda", notes);
    notes_on_source(profile, "heap", notes);
}

const struct view memory_view = {
    .name = "memory",
    .description = "heap and GPU memory by allocating path, and what was never freed",
    .options = SPLIT_AND_SELECT & ~(BY_TIME | SELECT_WINDOW),
    .when_empty = "No allocation was recorded; for those of malloc and new, run with --with heap.",
    .fill = fill,
    .note_sources = note_sources,
};
