/* Remembers what each update replaced, so that the cost of a window follows what happened in it. */
#include "cli/top/recent.h"

#include <string.h>

#include "shared/util/number.h"

enum table {
    CALLS,
    SAMPLES,
    SPELLS,
    GPU_WORK,
    TABLE_COUNT,
};

/* The fields of a row that only grow. The unused offsets are 0. */
struct amounts {
    const ProtobufCMessageDescriptor *descriptor;
    size_t offsets[RECENT_AMOUNTS_MAX];
};

#define AT(message, field) offsetof(Perfd__V1__##message, field)

static const struct amounts tables[TABLE_COUNT] = {
    [CALLS] = {&perfd__v1__call_total__descriptor,
               {AT(CallTotal, calls), AT(CallTotal, total_ns), AT(CallTotal, estimated_calls),
                AT(CallTotal, untimed_calls)}},
    [SAMPLES] = {&perfd__v1__sample_total__descriptor,
                 {AT(SampleTotal, samples), AT(SampleTotal, cpu_ns)}},
    [SPELLS] = {&perfd__v1__sched_total__descriptor, {AT(SchedTotal, time_ns)}},
    [GPU_WORK] = {&perfd__v1__gpu_total__descriptor,
                  {AT(GpuTotal, count), AT(GpuTotal, time_ns), AT(GpuTotal, bytes)}},
};

static void note_mpi_call(struct recent *recent, const Perfd__V1__CallTotal *total)
{
    const struct rows *rows = &recent->rows;
    size_t path = rows_find(rows, ROWS_KIND(paths), total->path);
    size_t site =
        path == SIZE_MAX ? path : rows_find(rows, ROWS_KIND(sites), rows->paths.items[path].site);

    if (site != SIZE_MAX && rows->sites.items[site].kind == PERFD__V1__SITE__KIND__MPI)
        map_put(&recent->mpi_threads, &total->thread, sizeof(total->thread));
}

static void watch(struct rows *rows, const ProtobufCMessage *row, size_t index, const void *old)
{
    /* The rows are its first member. */
    struct recent *recent = (struct recent *)rows;
    struct change change = {.index = (uint32_t)index};
    bool differs = false;

    while (change.table < TABLE_COUNT && tables[change.table].descriptor != row->descriptor)
        change.table++;
    if (change.table == TABLE_COUNT)
        return;

    const size_t *offsets = tables[change.table].offsets;
    for (size_t i = 0; i < RECENT_AMOUNTS_MAX && offsets[i]; i++) {
        if (old)
            memcpy(&change.amounts[i], (const char *)old + offsets[i], sizeof(uint64_t));
        differs |=
            memcmp(&change.amounts[i], (const char *)row + offsets[i], sizeof(uint64_t)) != 0;
    }
    recent->has_new_totals = true;
    if (differs)
        array_append(&recent->open_step.changes, change);
    if (change.table == CALLS && !old)
        note_mpi_call(recent, (const Perfd__V1__CallTotal *)row);
}

void recent_init(struct recent *recent, struct text_pool *texts, uint64_t window_ns)
{
    *recent = (struct recent){.rows.watch = watch, .texts = texts, .window_ns = window_ns};
}

static void forget_steps(struct recent *recent, size_t count)
{
    struct step *steps = recent->steps.items;

    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++)
        array_finish(&steps[i].changes);
    recent->steps.count -= count;
    memmove(steps, steps + count, recent->steps.count * sizeof(*steps));
}

void recent_finish(struct recent *recent)
{
    forget_steps(recent, recent->steps.count);
    array_finish(&recent->steps);
    array_finish(&recent->open_step.changes);
    map_finish(&recent->mpi_threads);
    rows_finish(&recent->rows);
}

static void end_step(struct recent *recent, const Perfd__V1__Node *node)
{
    uint64_t wanted_ns = scale_capped(recent->window_ns, RECENT_WINDOW_SHARE_MIN);
    size_t old = 0;

    recent->open_step.start_ns = recent->totals_ns ? recent->totals_ns : node->start_ns;
    array_append(&recent->steps, recent->open_step);
    recent->open_step = (struct step){0};
    recent->totals_ns = node->now_ns;
    recent->has_new_totals = false;

    while (old + 1 < recent->steps.count &&
           subtract_capped(node->now_ns, recent->steps.items[old + 1].start_ns) >= wanted_ns)
        old++;
    /* An agent that perfd has just attached to brings the totals of its whole past at once. */
    if (node->attached_ns > node->start_ns && node->start_ns != recent->job_start_ns)
        old = recent->steps.count;
    recent->job_start_ns = node->start_ns;
    forget_steps(recent, old);
}

void recent_visit(void *context, const struct store_frame *frame)
{
    struct recent *recent = context;

    rows_merge(&recent->rows, frame->message, recent->texts);
    if (!(frame->header->flags & FRAME_LAST) || recent->rows.nodes.count == 0)
        return;

    /* Past --max-size, most updates only tell where the threads stand. */
    const Perfd__V1__Node *node = &recent->rows.nodes.items[0];
    if (recent->has_new_totals || !node->timeline_cut_ns)
        end_step(recent, node);
}

uint64_t recent_start_ns(const struct recent *recent, enum reach reach)
{
    if (reach == REACH_WHOLE_RUN)
        return recent->job_start_ns;
    return reach == REACH_WINDOW && recent->steps.count ? recent->steps.items[0].start_ns
                                                        : recent->totals_ns;
}

struct slicer {
    const struct rows *rows;
    struct rows *slice;
    struct map taken;
};

static bool take(struct slicer *slicer, size_t kind, size_t index)
{
    const uint32_t key[] = {(uint32_t)kind, (uint32_t)index};

    return index != SIZE_MAX && !map_put(&slicer->taken, key, sizeof(key))->number++;
}

/* Copies a row, and returns the copy; or null if there is no such row, or it has a copy already. */
#define TAKE(slicer, list, index)                                                         \
    (take(slicer, ROWS_KIND(list), index)                                                 \
         ? memcpy(array_push(&(slicer)->slice->list), &(slicer)->rows->list.items[index], \
                  sizeof(*(slicer)->rows->list.items))                                    \
         : NULL)

static void take_site(struct slicer *slicer, uint32_t id)
{
    while (id) {
        size_t index = rows_find(slicer->rows, ROWS_KIND(sites), id);
        const Perfd__V1__Site *site = TAKE(slicer, sites, index);

        id = site ? site->inlined : 0;
    }
}

static void take_path(struct slicer *slicer, uint32_t id)
{
    while (id) {
        size_t index = rows_find(slicer->rows, ROWS_KIND(paths), id);
        const Perfd__V1__Path *path = TAKE(slicer, paths, index);

        if (!path)
            return;
        take_site(slicer, path->site);
        take_site(slicer, path->caller);
        id = path->parent;
    }
}

static void take_stack(struct slicer *slicer, uint32_t id)
{
    while (id) {
        size_t index = rows_find(slicer->rows, ROWS_KIND(stacks), id);
        const Perfd__V1__Stack *stack = TAKE(slicer, stacks, index);

        if (!stack)
            return;
        take_site(slicer, stack->site);
        id = stack->parent;
    }
}

/* Only a row's oldest change counts, since the row is copied once. */
static void take_growth(struct slicer *slicer, const struct change *change)
{
    const size_t *offsets = tables[change->table].offsets;
    char *row = change->table == CALLS     ? TAKE(slicer, call_totals, change->index)
                : change->table == SAMPLES ? TAKE(slicer, sample_totals, change->index)
                : change->table == SPELLS  ? TAKE(slicer, sched_totals, change->index)
                                           : TAKE(slicer, gpu_totals, change->index);

    for (size_t i = 0; row && i < RECENT_AMOUNTS_MAX && offsets[i]; i++) {
        uint64_t amount;

        memcpy(&amount, row + offsets[i], sizeof(amount));
        amount = subtract_capped(amount, change->amounts[i]);
        memcpy(row + offsets[i], &amount, sizeof(amount));
    }
}

static void take_definitions(struct slicer *slicer)
{
    const struct rows *slice = slicer->slice;

    array_for_each(total, &slice->call_totals)
        take_path(slicer, total->path);
    array_for_each(total, &slice->sched_totals)
        take_path(slicer, total->path);
    array_for_each(total, &slice->sample_totals) {
        take_path(slicer, total->path);
        take_stack(slicer, total->stack);
    }
    array_for_each(total, &slice->gpu_totals) {
        take_path(slicer, total->path);
        take_stack(slicer, total->stack);
        take_site(slicer, total->site);
    }
    array_for_each(position, &slice->positions) {
        take_path(slicer, position->path);
        take_path(slicer, position->poll_path);
        take_stack(slicer, position->stack);
    }
}

#define COPY(list)                                                         \
    if (rows->list.count)                                                  \
    memcpy(array_resize(&slice->list, rows->list.count), rows->list.items, \
           rows->list.count * sizeof(*rows->list.items))

void recent_slice(const struct recent *recent, enum reach reach, struct rows *slice)
{
    const struct rows *rows = &recent->rows;
    struct slicer slicer = {rows, slice, {0}};

    *slice = (struct rows){.overflowed = rows->overflowed};
    COPY(nodes);
    COPY(clocks);
    COPY(sources);
    COPY(modules);
    COPY(processes);
    COPY(threads);
    COPY(pauses);
    COPY(positions);
    COPY(devices);
    if (reach == REACH_WHOLE_RUN) {
        COPY(call_totals);
        COPY(sample_totals);
        COPY(sched_totals);
        COPY(gpu_totals);
    }
    for (size_t i = 0; reach == REACH_WINDOW && i < recent->steps.count; i++) {
        array_for_each(change, &recent->steps.items[i].changes)
            take_growth(&slicer, change);
    }
    take_definitions(&slicer);
    map_finish(&slicer.taken);
}
