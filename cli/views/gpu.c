/* The views of GPUs: what ran on them, which code launched it, and the host's calls of CUDA. */
#include "cli/profile/gpu.h"
#include "cli/views/gpu_place.h"
#include "cli/views/paths.h"

enum scope {
    SCOPE_OPERATIONS,
    SCOPE_PATHS,
    SCOPE_CALLS,
};

struct gpu_row {
    struct gpu_work sum;
    struct gpu_place place; /* That has the most time. */
};

struct gpu {
    enum scope scope;
    struct grouping grouping;
    ARRAY(struct gpu_row) rows;
    struct map subjects;
    struct map place_times;
    const struct table_path *paths;
    const struct table_path *stacks;
};

static const char *const kinds[] = {
    [GPU_WORK_KERNEL] = "kernel", [GPU_WORK_COMMUNICATION] = "communication",
    [GPU_WORK_COPY] = "copy",     [GPU_WORK_SET] = "set",
    [GPU_WORK_IDLE] = "idle",     [GPU_WORK_CALL] = "call",
    [GPU_WORK_SYNC] = "sync",     [GPU_WORK_OVERHEAD] = "overhead",
};

static void add_columns(const struct gpu *gpu, struct table *layout)
{
    static const struct column first[] = {{"name", COLUMN_TEXT, 0}, {"kind", COLUMN_TEXT, 0}};
    static const struct column device[] = {
        {"device", COLUMN_ID, 0},
        {"device_uuid", COLUMN_TEXT, COLUMN_DATA_ONLY},
    };
    static const struct column sums[] = {
        {"calls", COLUMN_COUNT, 0},
        {"total_s", COLUMN_SECONDS, COLUMN_WEIGHT},
        {"call_max_s", COLUMN_SECONDS, COLUMN_DETAIL},
    };
    static const struct column details[] = {
        {"bytes", COLUMN_BYTES, 0},
        {"graph_calls", COLUMN_COUNT, COLUMN_RARE | COLUMN_DETAIL},
        {"stream", COLUMN_ID, COLUMN_DATA_ONLY},
        {"grid", COLUMN_TEXT, COLUMN_DETAIL},
        {"block", COLUMN_TEXT, COLUMN_DETAIL},
        {"registers", COLUMN_COUNT, COLUMN_DATA_ONLY},
        {"shared_bytes", COLUMN_BYTES, COLUMN_DATA_ONLY},
    };
    static const struct column places[] = {
        {"launched_from", COLUMN_PATH, 0},
        {"called_from", COLUMN_PATH, COLUMN_DETAIL},
        {"estimated", COLUMN_BOOLEAN, COLUMN_DATA_ONLY},
    };
    struct column host = {"host", COLUMN_TEXT,
                          gpu->grouping.profile->hosts.count > 1 ? 0 : COLUMN_DATA_ONLY};
    bool has_device = gpu->scope != SCOPE_CALLS;

    table_add_columns(layout, first, LENGTH(first));
    table_add_columns(layout, &host, has_device && !(gpu->grouping.query->options & BY_HOST));
    table_add_columns(layout, device, has_device ? LENGTH(device) : 0);
    table_add_columns(layout, sums, LENGTH(sums));
    table_add_columns(layout, details, has_device ? LENGTH(details) : 0);
    table_add_columns(layout, places, gpu->scope == SCOPE_PATHS ? LENGTH(places) : 1);
}

static void add_device_cells(const struct gpu *gpu, const struct gpu_work *sum, struct table *table)
{
    const struct profile *profile = gpu->grouping.profile;
    const struct device *device =
        sum->device == PROFILE_NONE ? NULL : &profile->devices.items[sum->device];

    if (!(gpu->grouping.query->options & BY_HOST))
        table_add(table, cell_text(device ? profile->hosts.items[device->host] : NULL));
    table_add(table, device ? cell_id(device->index) : CELL_NULL,
              cell_text(device ? device->uuid : NULL));
}

static void add_detail_cells(const struct gpu *gpu, const struct gpu_work *sum, struct table *table)
{
    bool is_idle = sum->kind == GPU_WORK_IDLE;
    bool is_replayed = gpu->grouping.query->options & (SELECT_WINDOW | BY_TIME);

    table_add(
        table,
        cell_if(sum->kind == GPU_WORK_COPY || sum->kind == GPU_WORK_SET, cell_count(sum->bytes)),
        cell_if(!is_idle && !is_replayed, cell_count(sum->graph_count)),
        cell_if(!is_idle && sum->count, cell_id(sum->stream)));
    if (sum->shape == PROFILE_NONE) {
        table_add(table, CELL_NULL, CELL_NULL, CELL_NULL, CELL_NULL);
        return;
    }

    const Perfd__V1__GpuShape *shape = &gpu->grouping.profile->gpu_shapes.items[sum->shape];
    table_add(
        table,
        table_keep(table, text_format("%ux%ux%u", shape->grid_x, shape->grid_y, shape->grid_z)),
        table_keep(table, text_format("%ux%ux%u", shape->block_x, shape->block_y, shape->block_z)),
        cell_count(shape->registers), cell_count(shape->shared_bytes));
}

static void add_cells(const void *context, UNUSED const struct group *group, size_t index,
                      struct table *table)
{
    const struct gpu *gpu = context;
    const struct profile *profile = gpu->grouping.profile;
    const struct gpu_row *row = &gpu->rows.items[index];
    const struct gpu_work *sum = &row->sum;
    bool is_idle = sum->kind == GPU_WORK_IDLE;

    table_add(table, cell_text(profile->names.items[sum->name].text), cell_text(kinds[sum->kind]));
    if (gpu->scope != SCOPE_CALLS)
        add_device_cells(gpu, sum, table);
    table_add(table, cell_if(!is_idle, cell_count(sum->count)), cell_seconds(sum->time_ns),
              cell_if(!is_idle && sum->count, cell_seconds(sum->max_ns)));
    if (gpu->scope != SCOPE_CALLS)
        add_detail_cells(gpu, sum, table);
    table_add(table, gpu_place_is_stack(profile, row->place)
                         ? paths_cell(gpu->stacks, row->place.stack)
                         : paths_cell(gpu->paths, row->place.path));
    if (gpu->scope == SCOPE_PATHS)
        table_add(table, cell_if(row->place.stack, paths_cell(gpu->stacks, row->place.stack)),
                  cell_boolean(sum->guessed_count || (is_idle && row->place.stack)));
}

static void add_work(struct gpu *gpu, const struct gpu_work *work)
{
    struct grouping *grouping = &gpu->grouping;
    bool has_place = gpu->scope == SCOPE_PATHS;
    const uint32_t key[] = {work->name, work->kind, work->device, has_place ? work->origin.path : 0,
                            has_place ? work->stack : 0};
    union map_value *subject = map_put(&gpu->subjects, key, sizeof(key));

    subject->number = subject->number ?: gpu->subjects.count;

    size_t index = grouping_find(
        grouping, grouping_split(grouping, &work->origin, work->origin.path), subject->number);
    if (index == gpu->rows.count)
        *array_push(&gpu->rows) = (struct gpu_row){
            {.kind = work->kind, .name = work->name, .device = work->device, .shape = PROFILE_NONE},
            .place = {0}};

    struct gpu_row *row = &gpu->rows.items[index];
    gpu_work_add(&row->sum, work);
    gpu_place_vote(&row->place, &gpu->place_times, (uint32_t)index, work);
    grouping_spread(grouping, index,
                    profile_process_of(grouping->profile, work->origin.thread)->rank,
                    work->time_ns);
    grouping->groups.items[index].order = largest_first(row->sum.time_ns);
}

static void fill(const struct profile *profile, const struct query *query, enum scope scope,
                 struct table *table)
{
    struct gpu gpu = {scope, .rows = {0}};
    struct table layout = {0};

    grouping_init(&gpu.grouping, profile, query);
    array_for_each(work, &profile->measures.gpu_work) {
        if (gpu_work_is_on_device(work) == (scope != SCOPE_CALLS) &&
            (work->time_ns || (work->count && work->kind != GPU_WORK_IDLE)) &&
            grouping_selects(&gpu.grouping, &work->origin))
            add_work(&gpu, work);
    }
    if (gpu.rows.count) {
        gpu.paths = paths_for_table(profile, &profile->paths, table);
        gpu.stacks = paths_for_table(profile, &profile->stacks, table);
    }
    add_columns(&gpu, &layout);
    grouping_write(
        &gpu.grouping,
        &(struct row_layout){layout.columns.items, layout.columns.count, true, add_cells}, &gpu,
        table);
    table_finish(&layout);
    grouping_finish(&gpu.grouping);
    array_finish(&gpu.rows);
    map_finish(&gpu.subjects);
    map_finish(&gpu.place_times);
}

static void fill_operations(const struct profile *profile, const struct query *query,
                            struct table *table)
{
    fill(profile, query, SCOPE_OPERATIONS, table);
}

static void fill_paths(const struct profile *profile, const struct query *query,
                       struct table *table)
{
    fill(profile, query, SCOPE_PATHS, table);
}

static void fill_calls(const struct profile *profile, const struct query *query,
                       struct table *table)
{
    fill(profile, query, SCOPE_CALLS, table);
}

#define GPU_VIEW(view_name, text, function)                                                        \
    {                                                                                              \
        .name = (view_name), .description = (text), .options = SPLIT_AND_SELECT, .source = "cuda", \
        .when_empty = "There is no GPU data; --view sources says why.", .replays = REPLAYS_GPU,    \
        .fill = (function),                                                                        \
    }

const struct view gpu_view =
    GPU_VIEW("gpu", "kernels, copies and idle time of each GPU", fill_operations);
const struct view gpu_paths_view =
    GPU_VIEW("gpu-paths", "the paths that launched work on a GPU, or left it idle", fill_paths);
const struct view gpu_calls_view = GPU_VIEW(
    "gpu-calls", "the host's calls of CUDA, its waits, and the cost of tracing", fill_calls);
