/* The rows and the timeline of GPU data. */
#include "daemon/sources/gpu/state.h"

/* Past this many rows, new ones have no stack, and past twice as many no path or name either. */
#define TOTALS_MAX (1U << 17)
#define SHAPES_MAX 65536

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

void gpu_add_entry(const struct process *process, struct gpu_entry entry)
{
    struct timeline *timeline = &process->recorder->timeline;
    Perfd__V1__GpuChunk *chunk = &timeline->gpu;

    if (!tasks_wants_timeline(process))
        return;

    size_t index = timeline_add_entry(timeline, TIMELINE_GPU,
                                      entry.end_ns - (uint64_t)llabs(entry.time_ns), entry.end_ns);
    chunk->time_ns[index] = entry.time_ns;
    chunk->bytes[index] = entry.bytes;
    chunk->lead_ns[index] = entry.lead_ns;
    chunk->totals[index] = entry.total;
    chunk->streams[index] = entry.stream;
    chunk->shapes[index] = entry.shape;
}
