/* Adds up a profile's calls and samples by name, one rank at a time. */
#include "cli/diff/run.h"

#include <string.h>

#include "cli/views/sampled.h"
#include "shared/util/memory.h"

/* The unit in which /proc accounts kernel time that was not sampled. */
#define ACCOUNTING_TICK_S 0.01

/* An item's part on the rank that is being added up. */
struct partial {
    struct amount amount;
    uint32_t thread; /* The last one that added its slack, plus 1. */
    bool is_touched;
};

struct reduction {
    struct run *run;
    const struct profile *profile;
    struct grouping grouping;
    uint32_t *path_items; /* By path: an index plus 1, or 0 if it is not selected. */
    bool *is_repeated;    /* By path: a caller is the same item. */
    uint32_t *name_items; /* By sampled name: an index plus 1, once it is known. */
    ARRAY(struct partial) partials;
    ARRAY(uint32_t) touched;
};

/* Offsets and line numbers change with every build. */
static char *spell_lasting_name(const struct name *name)
{
    const char *place = strrchr(name->text, '(');

    if (name->unnamed)
        return text_format("(unnamed in %s)", *name->module ? name->module : "no binary");
    if (name->kind == PERFD__V1__SITE__KIND__OPENMP && place > name->text && place[-1] == ' ')
        return text_format("%.*s", (int)(place - 1 - name->text), name->text);
    return text_copy(name->text);
}

/* Returns the index plus 1. */
static uint32_t add_item(struct run *run, enum part part, const struct name *name)
{
    char *text = spell_lasting_name(name);
    union map_value *index = map_put(&run->indexes[part], text, strlen(text));

    if (index->number) {
        free(text);
        return (uint32_t)index->number;
    }
    array_append(&run->names, text);
    *array_push(&run->items) = (struct item){.name = text, .module = name->module, .part = part};
    index->number = run->items.count;
    return (uint32_t)index->number;
}

const struct item *run_find(const struct run *run, enum part part, const char *name)
{
    uint64_t index = map_get(&run->indexes[part], name, strlen(name)).number;

    return index ? &run->items.items[index - 1] : NULL;
}

static int32_t rank_of(const struct profile *profile, const struct origin *origin)
{
    return profile_process_of(profile, origin->thread)->rank;
}

static bool counts(const struct profile *profile, const struct origin *origin)
{
    return !profile_is_launcher(profile, profile_process_of(profile, origin->thread));
}

static void name_paths(struct reduction *reduction)
{
    const struct profile *profile = reduction->profile;
    const struct tree_node *nodes = profile->paths.nodes.items;
    uint32_t *items = reduction->path_items;

    array_for_each(call, &profile->measures.calls) {
        uint32_t path = call->origin.path;
        enum part part = profile_path_is_mpi(profile, path) ? PART_MPI : PART_REGIONS;

        if (items[path] || !call->timed || !profile_path_is_call(profile, path) ||
            !counts(profile, &call->origin))
            continue;
        reduction->run->has[part] = true;
        if (grouping_selects_path(&reduction->grouping, path))
            items[path] = add_item(reduction->run, part, profile_path_name(profile, path));
    }
    for (uint32_t path = 1; path < profile->paths.nodes.count; path++) {
        uint32_t above = nodes[path].parent;

        while (above && items[above] != items[path])
            above = nodes[above].parent;
        reduction->is_repeated[path] = above != 0;
    }
}

static struct partial *touch(struct reduction *reduction, uint32_t index)
{
    struct partial *partial = array_at(&reduction->partials, index);

    if (!partial->is_touched)
        array_append(&reduction->touched, index);
    partial->is_touched = true;
    return partial;
}

/* Takes time out of a path's item and its callers', in which it is included. */
static void discount(struct reduction *reduction, uint32_t path, double own_s, double work_s)
{
    for (; path; path = reduction->profile->paths.nodes.items[path].parent) {
        if (!reduction->path_items[path] || reduction->is_repeated[path])
            continue;

        struct amount *amount = &touch(reduction, reduction->path_items[path] - 1)->amount;
        amount->own_s -= own_s;
        amount->work_s -= work_s;
    }
}

static void add_call(struct reduction *reduction, const struct call *call)
{
    struct run *run = reduction->run;
    uint32_t path = call->origin.path;
    uint32_t index = reduction->path_items[path];

    if (!index || !call->timed)
        return;

    const struct thread_load *load = &run->loads[call->origin.thread];
    struct item *item = &run->items.items[index - 1];
    struct partial *partial = touch(reduction, index - 1);
    double time_s = reduction->is_repeated[path] ? 0 : seconds_of(call->total_ns);

    item->estimated |= call->estimated;
    item->calls += (double)call->calls / run->rank_count;
    item->self_s += seconds_of(call->self_ns) / run->rank_count;
    partial->amount.time_s += time_s;
    partial->amount.own_s += time_s;
    partial->amount.work_s += time_s;
    /* A thinned function's waits for a CPU are booked to its caller, so it may have had any. */
    if (partial->thread != call->origin.thread + 1)
        partial->amount.slack_s += load->slack_s + (call->estimated ? load->queued_s : 0);
    partial->thread = call->origin.thread + 1;
    if (run->waits[path])
        discount(reduction, path, 0, seconds_of(call->self_ns));
}

static void add_spell(struct reduction *reduction, const struct spell *spell)
{
    struct run *run = reduction->run;
    uint32_t path = spell->origin.path;
    double time_s = seconds_of(spell->time_ns);
    double queued_s = spell->state == SPELL_RUNNABLE ? time_s : 0;

    if (spell->state == SPELL_RUNNING || !reduction->path_items[path])
        return;
    run->items.items[reduction->path_items[path] - 1].self_s -= queued_s / run->rank_count;
    discount(reduction, path, queued_s, run->waits[path] ? 0 : time_s);
}

/* Polling is left to the rows of the calls that poll, and perfd's hooks are not the job's. */
static void add_sample(struct reduction *reduction, const struct sample *sample)
{
    struct run *run = reduction->run;
    const struct profile *profile = reduction->profile;
    uint32_t stack = sampled_frame(&reduction->grouping, sample).stack;
    uint32_t name = profile->stacks.nodes.items[stack].name;
    double time_s = seconds_of(sample->cpu_ns);

    run->has[PART_HOTSPOTS] = true;
    run->sampled_s += time_s / run->rank_count;
    if (!sampled_selects(&reduction->grouping, sample) || run->waits[sample->origin.path] ||
        sampled_may_be_mpi(profile, sample) ||
        module_is_of_perfd(profile->names.items[name].module))
        return;
    if (!reduction->name_items[name])
        reduction->name_items[name] = add_item(run, PART_HOTSPOTS, &profile->names.items[name]);

    struct item *item = &run->items.items[reduction->name_items[name] - 1];
    struct amount *amount = &touch(reduction, reduction->name_items[name] - 1)->amount;
    item->calls +=
        (sample->samples ? (double)sample->samples : time_s / ACCOUNTING_TICK_S) / run->rank_count;
    item->self_s += time_s / run->rank_count;
    amount->work_s = amount->own_s = amount->time_s += time_s;
}

static void add_to_item(double *mean, double *slowest, double part, double rank_count)
{
    *mean += part / rank_count;
    *slowest = MAX(*slowest, part);
}

static void end_rank(struct reduction *reduction)
{
    double count = reduction->run->rank_count;

    array_for_each(index, &reduction->touched) {
        struct item *item = &reduction->run->items.items[*index];
        struct amount part = reduction->partials.items[*index].amount;

        part.own_s = MAX(part.own_s, 0);
        part.work_s = item->estimated ? 0 : MAX(part.work_s, 0);
        add_to_item(&item->mean.time_s, &item->slowest.time_s, part.time_s, count);
        add_to_item(&item->mean.own_s, &item->slowest.own_s, part.own_s, count);
        add_to_item(&item->mean.work_s, &item->slowest.work_s, part.work_s, count);
        add_to_item(&item->mean.slack_s, &item->slowest.slack_s, part.slack_s, count);
        reduction->partials.items[*index] = (struct partial){0};
    }
    reduction->touched.count = 0;
}

static void add_calls(struct reduction *reduction, size_t spell_count)
{
    const struct profile *profile = reduction->profile;
    const struct measures *measures = &profile->measures;
    size_t next_spell = 0;

    for (size_t i = 0; i < measures->calls.count; i++) {
        const struct call *call = &measures->calls.items[i];
        int32_t rank = rank_of(profile, &call->origin);

        if (!counts(profile, &call->origin))
            continue;
        add_call(reduction, call);
        if (i + 1 < measures->calls.count && rank_of(profile, &call[1].origin) == rank)
            continue;
        for (; next_spell < spell_count; next_spell++) {
            const struct spell *spell = &measures->spells.items[next_spell];

            if (rank_of(profile, &spell->origin) > rank)
                break;
            if (rank_of(profile, &spell->origin) == rank)
                add_spell(reduction, spell);
        }
        end_rank(reduction);
    }
    end_rank(reduction);
}

static void add_samples(struct reduction *reduction)
{
    const struct profile *profile = reduction->profile;
    int32_t rank = -1;

    array_for_each(sample, &profile->measures.samples) {
        if (rank != rank_of(profile, &sample->origin))
            end_rank(reduction);
        rank = rank_of(profile, &sample->origin);
        if (counts(profile, &sample->origin))
            add_sample(reduction, sample);
    }
    end_rank(reduction);
}

static double find_lost_share(const struct profile *profile)
{
    double lost = 0;
    double kept = 0;

    array_for_each(file, &profile->files) {
        array_for_each(source, &file->sources) {
            if (strcmp(source->name, "sample") == 0) {
                lost += (double)source->lost;
                kept += (double)source->kept;
            }
        }
    }
    return lost / MAX(lost + kept, 1);
}

void run_init(struct run *run, const char *path, const struct profile *profile,
              const struct query *query, bool uses_sched)
{
    const struct query selection = {.options = (query->options & SELECT_REGION) | FOLD_LIBRARIES,
                                    .region = query->region};
    struct reduction reduction = {
        .run = run,
        .profile = profile,
        .path_items = memory_new(profile->paths.nodes.count, sizeof(*reduction.path_items)),
        .is_repeated = memory_new(profile->paths.nodes.count, sizeof(*reduction.is_repeated)),
        .name_items = memory_new(profile->names.count, sizeof(*reduction.name_items)),
    };

    *run = (struct run){.path = path,
                        .profile = profile,
                        .rank_count = (double)MAX(profile->ranks.count, 1),
                        .lost_share = find_lost_share(profile)};
    wall_measure(run, uses_sched);
    grouping_init(&reduction.grouping, profile, &selection);
    name_paths(&reduction);
    add_calls(&reduction, uses_sched ? profile->measures.spells.count : 0);
    add_samples(&reduction);
    grouping_finish(&reduction.grouping);
    array_finish(&reduction.partials);
    array_finish(&reduction.touched);
    free(reduction.path_items);
    free(reduction.is_repeated);
    free(reduction.name_items);
}

void run_finish(struct run *run)
{
    for (size_t i = 0; i < PART_COUNT; i++)
        map_finish(&run->indexes[i]);
    array_finish(&run->items);
    text_list_finish(&run->names);
    free(run->loads);
    free(run->waits);
}
