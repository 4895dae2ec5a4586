/* The memory view: what each path allocated, and what it never freed. */
#include "cli/views/gpu_place.h"
#include "cli/views/paths.h"

struct memory {
    struct grouping grouping;
    ARRAY(struct allocations) rows;
    struct map subjects;
    const struct table_path *paths;
    const struct table_path *stacks;
};

static const struct column columns[] = {
    {"path", COLUMN_PATH, 0},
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

    table_add(table,
              sum->stack ? paths_cell(memory->stacks, sum->stack)
                         : paths_cell(memory->paths, sum->origin.path),
              cell_text(memory->grouping.profile->names.items[sum->space].text),
              cell_count(sum->count), cell_count(sum->bytes), cell_count(sum->peak_bytes),
              cell_count(sum->live_bytes));
}

static void add_row(struct memory *memory, const struct allocations *row)
{
    struct grouping *grouping = &memory->grouping;
    struct gpu_place place = {row->origin.path, row->stack, 0};
    uint32_t stack = gpu_place_is_stack(grouping->profile, place) ? row->stack : 0;
    const uint32_t key[] = {stack ? 0 : row->origin.path, stack, row->space};
    union map_value *subject = map_put(&memory->subjects, key, sizeof(key));

    subject->number = subject->number ?: memory->subjects.count;

    size_t index = grouping_find(grouping, grouping_split(grouping, &row->origin, row->origin.path),
                                 subject->number);
    struct allocations *sum = array_at(&memory->rows, index);
    *sum = (struct allocations){
        .origin = row->origin,
        .stack = stack,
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
    struct memory memory = {.paths = paths_for_table(profile, &profile->paths, table),
                            .stacks = paths_for_table(profile, &profile->stacks, table)};

    grouping_init(&memory.grouping, profile, query);
    array_for_each(row, &profile->allocations) {
        if (grouping_selects(&memory.grouping, &row->origin))
            add_row(&memory, row);
    }
    grouping_write(&memory.grouping, &layout, &memory, table);
    grouping_finish(&memory.grouping);
    array_finish(&memory.rows);
    map_finish(&memory.subjects);
}

const struct view memory_view = {
    .name = "memory",
    .description = "GPU memory by the path that allocated it, and what was never freed",
    .options = SPLIT_AND_SELECT & ~(BY_TIME | SELECT_WINDOW),
    .source = "cuda",
    .when_empty = "No allocation on a GPU was recorded.",
    .fill = fill,
};
