/* The sched view: how long threads ran, waited for a CPU, and were blocked. */
#include "cli/profile/spells.h"
#include "cli/views/grouping.h"
#include "cli/views/rank_text.h"

struct sched_sum {
    uint64_t by_state_ns[SPELL_BLOCKED + 1];
    uint64_t io_ns;
    bool has_unknown_block;
    uint64_t preemptions;
    uint64_t migrations;
    uint64_t thread_count;
    number_list cpus;
};

struct sched {
    struct grouping grouping;
    ARRAY(struct sched_sum) rows;
    struct map thread_cpus; /* From a thread and interval to its first spell, plus 1. */
    struct map covered;     /* The rows that have the CPUs of a thread and interval. */
};

static const struct column columns[] = {
    {"threads", COLUMN_COUNT, COLUMN_SPARE},
    {"running_s", COLUMN_SECONDS, COLUMN_WEIGHT},
    {"runnable_s", COLUMN_SECONDS, 0},
    {"blocked_s", COLUMN_SECONDS, 0},
    {"io_wait_s", COLUMN_SECONDS, COLUMN_DETAIL},
    {"preemptions", COLUMN_COUNT, COLUMN_SPARE},
    {"migrations", COLUMN_COUNT, 0},
    {"cpus", COLUMN_RANKS, 0},
};

static void add_cells(const void *context, UNUSED const struct group *group, size_t index,
                      struct table *table)
{
    struct sched_sum *sum = &((const struct sched *)context)->rows.items[index];
    rank_list cpus = {0};

    array_sort(&sum->cpus, numbers_compare);
    array_for_each(cpu, &sum->cpus)
        rank_text_add(&cpus, *cpu);
    table_add(table, cell_count(sum->thread_count), cell_seconds(sum->by_state_ns[SPELL_RUNNING]),
              cell_seconds(sum->by_state_ns[SPELL_RUNNABLE]),
              cell_seconds(sum->by_state_ns[SPELL_BLOCKED]),
              cell_if(!sum->has_unknown_block, cell_seconds(sum->io_ns)),
              cell_count(sum->preemptions), cell_count(sum->migrations),
              table_keep(table, rank_text_spell(&cpus)));
    array_finish(&cpus);
}

static void add_cpus(struct sched *sched, size_t row, const struct origin *origin)
{
    const spell_list *spells = &sched->grouping.profile->measures.spells;
    const uint32_t key[] = {origin->thread, origin->interval, (uint32_t)row};
    size_t first = map_get(&sched->thread_cpus, key, 2 * sizeof(*key)).number - 1;

    if (map_put(&sched->covered, key, sizeof(key))->number++)
        return;
    sched->rows.items[row].thread_count++;
    /* The running spells have no path, so they are among the thread's first. */
    for (size_t i = first; i < spells->count; i++) {
        const struct spell *spell = &spells->items[i];

        if (spell->origin.thread != origin->thread || spell->origin.interval != origin->interval ||
            spell->origin.path)
            break;
        if (spell->state == SPELL_RUNNING)
            array_append(&sched->rows.items[row].cpus, (int32_t)spell->subject);
    }
}

static void add_spell(struct sched *sched, const struct spell *spell)
{
    struct grouping *grouping = &sched->grouping;
    const struct profile *profile = grouping->profile;

    if (!grouping_selects(grouping, &spell->origin) ||
        profile_is_launcher(profile, profile_process_of(profile, spell->origin.thread)))
        return;

    struct split split = grouping_split(grouping, &spell->origin, spell->origin.path);
    size_t row = grouping_find(grouping, split, 0);
    struct sched_sum *sum = array_at(&sched->rows, row);
    sum->by_state_ns[spell->state] += spell->time_ns;
    sum->preemptions += spell->preemptions;
    sum->migrations += spell->migrations;
    if (spell->state == SPELL_BLOCKED) {
        sum->has_unknown_block |= spell->subject == PERFD__V1__SCHED_TOTAL__BLOCK__UNSPECIFIED;
        if (spell->subject == PERFD__V1__SCHED_TOTAL__BLOCK__UNINTERRUPTIBLE)
            sum->io_ns += spell->time_ns;
    }
    add_cpus(sched, row, &spell->origin);
}

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    static const struct row_layout layout = {columns, LENGTH(columns), false, add_cells};
    const spell_list *spells = &profile->measures.spells;
    struct sched sched = {0};
    spell_list running = {0};

    grouping_init(&sched.grouping, profile, query);
    for (size_t i = spells->count; i-- > 0;) {
        const uint32_t key[] = {spells->items[i].origin.thread, spells->items[i].origin.interval};

        map_put(&sched.thread_cpus, key, sizeof(key))->number = i + 1;
    }
    spells_divide_running(profile, &running);
    array_for_each(spell, &running)
        add_spell(&sched, spell);
    array_for_each(spell, spells) {
        if (spell->state != SPELL_RUNNING)
            add_spell(&sched, spell);
    }
    grouping_write(&sched.grouping, &layout, &sched, table);

    array_for_each(sum, &sched.rows)
        array_finish(&sum->cpus);
    array_finish(&sched.rows);
    array_finish(&running);
    map_finish(&sched.thread_cpus);
    map_finish(&sched.covered);
    grouping_finish(&sched.grouping);
}

const struct view sched_view = {
    .name = "sched",
    .description = "how long threads ran, waited for a CPU, and were blocked",
    .options = SPLIT_AND_SELECT,
    .source = "sched",
    .when_empty = "There is no scheduler data; --view sources says why.",
    .replays = REPLAYS_SPELLS,
    .fill = fill,
};
