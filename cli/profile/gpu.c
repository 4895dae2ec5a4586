/* Links and replays the data of GPUs. */
#include "cli/profile/gpu.h"

#include <string.h>

#include "cli/profile/link.h"
#include "shared/util/text.h"

enum gpu_id {
    ID_DEVICE,
    ID_SHAPE,
    ID_TOTAL,
};

static void define(struct file *file, enum gpu_id kind, uint32_t id, size_t count)
{
    const uint32_t key[] = {kind, id};

    map_put(&file->gpu_ids, key, sizeof(key))->number = count;
}

/* Returns PROFILE_NONE for one that is not defined. */
static uint32_t look_up(const struct file *file, enum gpu_id kind, uint32_t id)
{
    const uint32_t key[] = {kind, id};

    return (uint32_t)map_get(&file->gpu_ids, key, sizeof(key)).number - 1;
}

/* Whether a frame belongs to CUDA itself, even if that is linked into the program. */
static bool is_of_cuda(const struct name *name)
{
    static const char *const modules[] = {"libcuda.", "libcudart", "libcupti", "libperfd"};
    static const char *const functions[] = {"libcudart_static_", "__cudart", "__device_stub_",
                                            "__cudaLaunch"};
    const char *rest = text_after(name->text, "cuda");

    for (size_t i = 0; i < LENGTH(modules); i++) {
        if (text_after(name->module, modules[i]) || text_after(name->text, functions[i]))
            return true;
    }
    return rest && *rest >= 'A' && *rest <= 'Z';
}

/* Returns the callers of the outermost call into CUDA. */
static uint32_t link_callers(struct profile *profile, struct file *file, uint32_t id)
{
    uint32_t stack = id ? link_stack(profile, file, id).node : 0;
    const struct tree_node *nodes = profile->stacks.nodes.items;

    for (uint32_t node = stack; node; node = nodes[node].parent) {
        if (is_of_cuda(&profile->names.items[nodes[node].name]))
            stack = nodes[node].parent;
    }
    return nodes[stack].name == NAME_CUT ? 0 : stack;
}

static void link_devices(struct profile *profile, struct file *file, const struct rows *rows)
{
    array_for_each(row, &rows->devices) {
        *array_push(&profile->devices) = (struct device){file->host, row->index, row->uuid};
        define(file, ID_DEVICE, row->id, profile->devices.count);
    }
    array_for_each(row, &rows->gpu_shapes) {
        array_append(&profile->gpu_shapes, *row);
        define(file, ID_SHAPE, row->id, profile->gpu_shapes.count);
    }
}

static void link_total(struct profile *profile, struct file *file, const Perfd__V1__GpuTotal *row)
{
    struct gpu_work work = {
        .origin = link_origin(profile, file, row->thread, row->path),
        .kind = (enum gpu_work_kind)row->kind,
        .name = link_name(profile, file, row->site),
        .device = look_up(file, ID_DEVICE, row->device),
        .shape = PROFILE_NONE,
        .is_pageable = row->pageable,
    };

    if (row->stack && work.kind == GPU_WORK_IDLE_SAMPLE)
        work.stack = link_stack(profile, file, row->stack).node;
    else
        work.stack = link_callers(profile, file, row->stack);
    /* A kernel's stub on the host has the kernel's own name. */
    if (work.stack && profile->names.items[profile->stacks.nodes.items[work.stack].name].text ==
                          profile->names.items[work.name].text)
        work.stack = profile->stacks.nodes.items[work.stack].parent;
    array_append(&profile->gpu_rows, work);
    define(file, ID_TOTAL, row->id, profile->gpu_rows.count);

    work.count = row->count;
    work.time_ns = row->time_ns;
    work.bytes = row->bytes;
    work.max_ns = row->max_ns;
    work.shape = look_up(file, ID_SHAPE, row->shape);
    work.stream = row->stream;
    work.graph_count = row->graph_count;
    work.guessed_count = row->guessed_count;
    work.tiny_count = row->tiny_count;
    work.starved_ns = row->starved_ns;
    array_append(&profile->measures.gpu_work, work);
}

void gpu_link(struct profile *profile, struct file *file, const struct rows *rows)
{
    link_devices(profile, file, rows);
    array_for_each(row, &rows->gpu_totals) {
        if ((uint32_t)row->kind <= GPU_WORK_OVERHEAD)
            link_total(profile, file, row);
    }
    array_for_each(row, &rows->memory_totals) {
        uint32_t space = link_name(profile, file, row->space);
        bool is_heap = strcmp(profile->names.items[space].text, "heap") == 0;

        *array_push(&profile->allocations) = (struct allocations){
            .origin = link_origin(profile, file, row->thread, row->path),
            .stack = is_heap ? link_stack(profile, file, row->stack).node
                             : link_callers(profile, file, row->stack),
            .space = space,
            .is_heap = is_heap,
            .count = row->allocations,
            .bytes = row->bytes,
            .peak_bytes = row->peak_bytes,
            .live_bytes = row->live_bytes,
        };
    }
}

void gpu_work_add(struct gpu_work *sum, const struct gpu_work *work)
{
    if (work->max_ns >= sum->max_ns) {
        sum->max_ns = work->max_ns;
        sum->shape = work->shape;
        sum->stream = work->stream;
    }
    sum->count += work->count;
    sum->time_ns += work->time_ns;
    sum->bytes += work->bytes;
    sum->graph_count += work->graph_count;
    sum->guessed_count += work->guessed_count;
    sum->tiny_count += work->tiny_count;
    sum->starved_ns += work->starved_ns;
}

static struct gpu_work *find_sum(struct profile *profile, struct map *indexes, uint32_t row,
                                 uint32_t interval)
{
    const uint32_t key[] = {row, interval};
    union map_value *index = map_put(indexes, key, sizeof(key));

    if (!index->number) {
        array_append(&profile->measures.gpu_work, profile->gpu_rows.items[row]);
        index->number = profile->measures.gpu_work.count;
        profile->measures.gpu_work.items[index->number - 1].origin.interval = interval;
    }
    return &profile->measures.gpu_work.items[index->number - 1];
}

/* It counts in the interval where it began, and its time in those where it ran. */
void gpu_replay(struct profile *profile, const struct window *window, struct map *indexes,
                const struct timeline_gpu_work *entry)
{
    struct span rest = window_clip(window, entry->span);
    uint32_t interval;

    if (window_contains(window, entry->span.start_ns)) {
        window_first_part(window, entry->span, &interval);
        gpu_work_add(find_sum(profile, indexes, entry->row, interval),
                     &(struct gpu_work){.count = 1,
                                        .bytes = entry->bytes,
                                        .max_ns = entry->time_ns,
                                        .shape = entry->shape,
                                        .stream = entry->stream});
    }
    while (rest.start_ns < rest.end_ns && indexes->count <= REPLAY_ROWS_MAX) {
        struct span part = window_first_part(window, rest, &interval);
        uint64_t *time_ns = &find_sum(profile, indexes, entry->row, interval)->time_ns;

        *time_ns =
            (entry->is_taken_back ? subtract_capped : add_capped)(*time_ns, span_length_ns(part));
        rest.start_ns = part.end_ns;
    }
}

void gpu_read(const struct file *file, const Perfd__V1__GpuChunk *chunk,
              void (*take)(void *context, const struct timeline_gpu_work *entry), void *context)
{
    size_t count = MIN(MIN(chunk->n_delta_ns, chunk->n_time_ns), chunk->n_totals);
    uint64_t monotonic_ns = chunk->start_ns;

    count = MIN(MIN(count, chunk->n_bytes), MIN(chunk->n_streams, chunk->n_shapes));
    for (size_t i = 0; i < count; i++) {
        bool is_taken_back = chunk->time_ns[i] < 0;
        uint64_t time_ns =
            is_taken_back ? -(uint64_t)chunk->time_ns[i] : (uint64_t)chunk->time_ns[i];
        uint64_t lead_ns = i < chunk->n_lead_ns ? chunk->lead_ns[i] : 0;

        monotonic_ns += (uint64_t)chunk->delta_ns[i];

        uint64_t began_ns = subtract_capped(monotonic_ns, time_ns);
        struct timeline_gpu_work entry = {
            .row = look_up(file, ID_TOTAL, chunk->totals[i]),
            .span = {file_time_ns(file, began_ns), file_time_ns(file, monotonic_ns)},
            .time_ns = time_ns,
            .is_taken_back = is_taken_back,
            .bytes = chunk->bytes[i],
            .stream = chunk->streams[i],
            .shape = look_up(file, ID_SHAPE, chunk->shapes[i]),
            .has_launch = lead_ns > 0,
            .launched_ns = file_time_ns(file, subtract_capped(began_ns, lead_ns - 1)),
        };
        if (entry.row != PROFILE_NONE)
            take(context, &entry);
    }
}

struct idle_sum {
    double idle_ns;
    double sampled_ns;
};

void gpu_divide_idle(struct profile *profile)
{
    ARRAY(struct idle_sum) sums = {0};
    struct map indexes = {0};

    for (int pass = 0; pass < 2; pass++) {
        array_for_each(work, &profile->measures.gpu_work) {
            bool is_sample = work->kind == GPU_WORK_IDLE_SAMPLE;
            const uint32_t key[] = {work->origin.thread, work->origin.path, work->origin.interval,
                                    work->device};

            if (!is_sample && work->kind != GPU_WORK_IDLE)
                continue;

            union map_value *index = map_put(&indexes, key, sizeof(key));
            index->number = index->number ?: indexes.count;

            struct idle_sum *sum = array_at(&sums, index->number - 1);
            double sampled_ns = MIN(sum->sampled_ns, sum->idle_ns);
            if (pass == 0)
                *(is_sample ? &sum->sampled_ns : &sum->idle_ns) += (double)work->time_ns;
            else if (work->time_ns)
                work->time_ns =
                    scale_capped(work->time_ns, is_sample ? sampled_ns / sum->sampled_ns
                                                          : 1 - sampled_ns / sum->idle_ns);
            if (pass == 1)
                work->kind = GPU_WORK_IDLE;
        }
    }
    array_finish(&sums);
    map_finish(&indexes);
}
