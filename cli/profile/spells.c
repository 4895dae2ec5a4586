/* Links, replays and divides spells. */
#include "cli/profile/spells.h"

#include "cli/profile/ids.h"
#include "cli/profile/link.h"
#include "shared/util/memory.h"

/* Returns false for a state that a later version added. */
static bool link_spell(struct profile *profile, struct file *file, const Perfd__V1__SchedTotal *row,
                       struct spell *spell)
{
    *spell = (struct spell){
        .origin = link_origin(profile, file, row->thread, row->path),
        .state = (enum spell_state)row->state,
        .subject = row->subject,
        .time_ns = row->time_ns,
        .preemptions = row->preemptions,
        .migrations = row->migrations,
    };
    if (spell->state == SPELL_RUNNABLE)
        spell->subject = ids_find(file, ID_THIEF, row->subject).index;
    return (uint32_t)row->state <= SPELL_BLOCKED;
}

void spells_link(struct profile *profile, struct file *file, const struct rows *rows)
{
    struct spell spell;

    array_for_each(row, &rows->thieves) {
        *array_push(&profile->thieves) = (struct thief){
            .kind = row->kind,
            .command = row->command,
            .pid = row->pid,
            .host = file->host,
            .process = row->process ? link_process(profile, file, row->process) : PROFILE_NONE,
        };
        ids_define(file, ID_THIEF, row->id, profile->thieves.count - 1, 0);
    }
    array_for_each(total, &rows->sched_totals) {
        if (link_spell(profile, file, total, &spell))
            array_append(&profile->measures.spells, spell);
    }
}

static void add_part(struct profile *profile, struct map *indexes, const struct spell *part)
{
    const uint32_t key[] = {part->origin.thread, part->origin.path,
                            part->origin.interval << 2 | part->state, part->subject};
    union map_value *index = map_put(indexes, key, sizeof(key));

    if (!index->number) {
        array_append(&profile->measures.spells, *part);
        index->number = profile->measures.spells.count;
        return;
    }

    struct spell *sum = &profile->measures.spells.items[index->number - 1];
    sum->time_ns += part->time_ns;
    sum->preemptions += part->preemptions;
    sum->migrations += part->migrations;
}

/* Its counts go to the interval in which it ends. */
void spells_replay(struct profile *profile, const struct window *window, struct map *indexes,
                   const struct timeline_spell *entry)
{
    const struct spell *spell = &entry->spell;
    struct span rest = window_clip(window, entry->span);

    while (rest.start_ns < rest.end_ns && indexes->count <= REPLAY_ROWS_MAX) {
        struct spell part = *spell;
        struct span span = window_first_part(window, rest, &part.origin.interval);

        part.time_ns = MIN(span_length_ns(span), spell->time_ns);
        if (span.end_ns != entry->span.end_ns)
            part.preemptions = part.migrations = 0;
        add_part(profile, indexes, &part);
        rest.start_ns = span.end_ns;
    }
}

void spells_read(struct profile *profile, struct file *file, const Perfd__V1__SchedChunk *chunk,
                 void (*take)(void *context, const struct timeline_spell *entry), void *context)
{
    const size_t counts[] = {chunk->n_time_ns,   chunk->n_threads,  chunk->n_paths,
                             chunk->n_states,    chunk->n_subjects, chunk->n_preemptions,
                             chunk->n_migrations};
    size_t count = chunk->n_delta_ns;
    uint64_t monotonic_ns = chunk->start_ns;

    for (size_t i = 0; i < LENGTH(counts); i++)
        count = MIN(count, counts[i]);
    for (size_t i = 0; i < count; i++) {
        const Perfd__V1__SchedTotal row = {
            .thread = chunk->threads[i],
            .path = chunk->paths[i],
            .state = chunk->states[i],
            .subject = chunk->subjects[i],
            .time_ns = chunk->time_ns[i],
            .preemptions = chunk->preemptions[i],
            .migrations = chunk->migrations[i],
        };
        struct timeline_spell entry;

        monotonic_ns += (uint64_t)chunk->delta_ns[i];
        entry.span.end_ns = file_time_ns(file, monotonic_ns);
        entry.span.start_ns = subtract_capped(entry.span.end_ns, MAX(row.time_ns, 1));
        if (link_spell(profile, file, &row, &entry.spell))
            take(context, &entry);
    }
}

struct division {
    const struct profile *profile;
    struct map calls; /* From a thread and interval to the index of their first call, plus 1. */
    int64_t *by_path; /* All zeros between two groups. */
};

static bool is_same_group(const struct origin *one, const struct origin *other)
{
    return one->thread == other->thread && one->interval == other->interval;
}

/* The spells of a thinned function have gone to a caller, which then has more than its own time. */
static void settle_debts(const struct division *division, const struct call *calls, size_t count)
{
    const struct tree_node *nodes = division->profile->paths.nodes.items;
    int64_t *by_path = division->by_path;

    for (size_t i = 0; i < count; i++) {
        uint32_t path = calls[i].origin.path;
        uint32_t above = nodes[path].parent;

        while (above && by_path[above] >= 0)
            above = nodes[above].parent;
        if (calls[i].estimated && by_path[above] < 0 && by_path[path] > 0) {
            int64_t paid_ns = MIN(-by_path[above], by_path[path]);

            by_path[above] += paid_ns;
            by_path[path] -= paid_ns;
        }
    }
}

static void divide(const struct division *division, const struct spell *spells, size_t spell_count,
                   spell_list *parts)
{
    const struct measures *measures = &division->profile->measures;
    const uint32_t key[] = {spells->origin.thread, spells->origin.interval};
    size_t first = map_get(&division->calls, key, sizeof(key)).number - 1;
    const struct call *calls = first < measures->calls.count ? measures->calls.items + first : NULL;
    size_t call_count = 0;
    int64_t *by_path = division->by_path;
    struct spell rest = {spells->origin, SPELL_RUNNING, PROFILE_NONE, .time_ns = 0};
    double claimed_ns = 0;

    while (calls && first + call_count < measures->calls.count &&
           is_same_group(&calls[call_count].origin, &spells->origin))
        call_count++;
    /* Shifts keep the sums of a damaged recording from overflowing. */
    for (size_t i = 0; i < call_count; i++)
        by_path[calls[i].origin.path] = (int64_t)MIN(calls[i].self_ns, (uint64_t)INT64_MAX >> 1);
    for (const struct spell *spell = spells; spell < spells + spell_count; spell++) {
        int64_t *own_ns = &by_path[spell->origin.path];

        if (spell->state == SPELL_RUNNING)
            rest.time_ns += spell->time_ns;
        else if (spell->origin.path && *own_ns > INT64_MIN / 2)
            *own_ns -= (int64_t)MIN(spell->time_ns, (uint64_t)INT64_MAX >> 1);
    }
    settle_debts(division, calls, call_count);
    for (size_t i = 0; i < call_count; i++)
        claimed_ns += (double)MAX(by_path[calls[i].origin.path], 0);

    double scale = claimed_ns > (double)rest.time_ns ? (double)rest.time_ns / claimed_ns : 1;
    for (size_t i = 0; i < call_count; i++) {
        struct spell part = {calls[i].origin, SPELL_RUNNING, PROFILE_NONE, .time_ns = 0};

        part.time_ns = scale_capped((uint64_t)MAX(by_path[part.origin.path], 0), scale);
        part.time_ns = MIN(part.time_ns, rest.time_ns);
        rest.time_ns -= part.time_ns;
        by_path[part.origin.path] = 0;
        if (part.time_ns)
            array_append(parts, part);
    }
    for (size_t i = 0; i < spell_count; i++)
        by_path[spells[i].origin.path] = 0;
    rest.origin.path = 0;
    if (rest.time_ns)
        array_append(parts, rest);
}

void spells_divide_running(const struct profile *profile, spell_list *parts)
{
    const struct measures *measures = &profile->measures;
    const struct spell *spells = measures->spells.items;
    struct division division = {
        profile, .by_path = memory_new(profile->paths.nodes.count, sizeof(*division.by_path))};

    for (size_t i = measures->calls.count; i-- > 0;) {
        const struct origin *origin = &measures->calls.items[i].origin;
        const uint32_t key[] = {origin->thread, origin->interval};

        map_put(&division.calls, key, sizeof(key))->number = i + 1;
    }
    for (size_t first = 0, end = 0; first < measures->spells.count; first = end) {
        while (end < measures->spells.count &&
               is_same_group(&spells[end].origin, &spells[first].origin))
            end++;
        divide(&division, spells + first, end - first, parts);
    }
    map_finish(&division.calls);
    free(division.by_path);
}
