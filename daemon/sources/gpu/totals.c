/* The rows and the timeline of GPU data. */
#include "daemon/sources/gpu/state.h"
#include "shared/util/memory.h"

/* Past this many rows, new ones have no stack, and past twice as many no path or name either. */
#define TOTALS_MAX (1U << 17)
#define SHAPES_MAX 65536
#define CHUNK_ENTRIES_MAX 1536

struct chunk_columns {
    int64_t delta_ns[CHUNK_ENTRIES_MAX];
    int64_t time_ns[CHUNK_ENTRIES_MAX];
    uint64_t bytes[CHUNK_ENTRIES_MAX];
    uint64_t lead_ns[CHUNK_ENTRIES_MAX];
    uint32_t totals[CHUNK_ENTRIES_MAX];
    uint32_t streams[CHUNK_ENTRIES_MAX];
    uint32_t shapes[CHUNK_ENTRIES_MAX];
};

Perfd__V1__GpuTotal *gpu_find_total(struct gpu_node *node, struct total_key key)
{
    struct ledger *ledger = &node->recorder->ledger;
    struct dictionary *dictionary = &node->recorder->dictionary;
    size_t count = ledger_count(ledger, LEDGER_GPU_TOTALS);

    if (key.path == TRACK_PATH_UNKNOWN)
        key.path = dictionary_path(dictionary, 0, SITE_UNKNOWN);
    if (count >= TOTALS_MAX && !ledger_find(ledger, LEDGER_GPU_TOTALS, &key, sizeof(key)))
        key.stack = 0;
    if (count >= 2 * (size_t)TOTALS_MAX &&
        !ledger_find(ledger, LEDGER_GPU_TOTALS, &key, sizeof(key))) {
        key.path = dictionary_path(dictionary, 0, SITE_UNKNOWN);
        key.site = key.site == node->idle_site ? key.site : SITE_OTHER;
    }

    Perfd__V1__GpuTotal *total = ledger_put(ledger, LEDGER_GPU_TOTALS, &key, sizeof(key));
    total->kind = key.kind;
    total->thread = key.thread;
    total->path = key.path;
    total->stack = key.stack;
    total->site = key.site;
    total->device = key.device;
    return total;
}

uint32_t gpu_find_shape(struct gpu_node *node, const struct gpu_record *kernel)
{
    struct ledger *ledger = &node->recorder->ledger;
    size_t key_size = sizeof(*kernel) - offsetof(struct gpu_record, grid);
    Perfd__V1__GpuShape *shape = ledger_find(ledger, LEDGER_GPU_SHAPES, kernel->grid, key_size);

    if (shape || ledger_count(ledger, LEDGER_GPU_SHAPES) >= SHAPES_MAX)
        return shape ? shape->id : 0;
    shape = ledger_put(ledger, LEDGER_GPU_SHAPES, kernel->grid, key_size);
    shape->grid_x = kernel->grid[0];
    shape->grid_y = kernel->grid[1];
    shape->grid_z = kernel->grid[2];
    shape->block_x = kernel->block[0];
    shape->block_y = kernel->block[1];
    shape->block_z = kernel->block[2];
    shape->registers = kernel->registers;
    shape->shared_bytes = kernel->shared_bytes;
    return shape->id;
}

void gpu_add_entry(struct gpu_node *node, const struct process *process, struct gpu_entry entry)
{
    if (!tasks_wants_timeline(process))
        return;
    array_append(&node->entries, entry);
    if (node->entries.count == CHUNK_ENTRIES_MAX)
        gpu_flush_entries(node);
}

void gpu_flush_entries(struct gpu_node *node)
{
    const struct gpu_entry *entries = node->entries.items;
    size_t count = node->entries.count;
    Perfd__V1__GpuChunk chunk = PERFD__V1__GPU_CHUNK__INIT;
    uint64_t start_ns = UINT64_MAX;
    uint64_t end_ns = 0;

    if (count == 0)
        return;

    struct chunk_columns *columns = memory_resize(NULL, 1, sizeof(*columns));
    for (size_t i = 0; i < count; i++) {
        columns->delta_ns[i] = (int64_t)(entries[i].end_ns - entries[i ? i - 1 : 0].end_ns);
        columns->time_ns[i] = entries[i].time_ns;
        columns->bytes[i] = entries[i].bytes;
        columns->lead_ns[i] = entries[i].lead_ns;
        columns->totals[i] = entries[i].total;
        columns->streams[i] = entries[i].stream;
        columns->shapes[i] = entries[i].shape;
        start_ns = MIN(start_ns, entries[i].end_ns - (uint64_t)llabs(entries[i].time_ns));
        end_ns = MAX(end_ns, entries[i].end_ns);
    }
    chunk.start_ns = entries[0].end_ns;
    chunk.n_delta_ns = chunk.n_time_ns = chunk.n_bytes = chunk.n_lead_ns = count;
    chunk.n_totals = chunk.n_streams = chunk.n_shapes = count;
    chunk.delta_ns = columns->delta_ns;
    chunk.time_ns = columns->time_ns;
    chunk.bytes = columns->bytes;
    chunk.lead_ns = columns->lead_ns;
    chunk.totals = columns->totals;
    chunk.streams = columns->streams;
    chunk.shapes = columns->shapes;
    timeline_add_chunk(&node->recorder->timeline, FIELD_GPU_CHUNKS, &chunk, start_ns, end_ns);
    free(columns);
    node->entries.count = 0;
}
