/* The noise view: who had a CPU while a thread of the job waited for it. */
#include "cli/profile/spells.h"
#include "cli/views/grouping.h"

struct noise {
    struct grouping grouping;
    ARRAY(uint64_t) stolen_ns;
};

/* --by host adds the first one itself. */
static const struct column columns[] = {
    {"host", COLUMN_TEXT, 0},
    {"command", COLUMN_TEXT, 0},
    {"pid", COLUMN_ID, 0},
    {"kind", COLUMN_TEXT, 0},
    {"stolen_s", COLUMN_SECONDS, COLUMN_WEIGHT},
};

static const char *const kinds[] = {
    [PERFD__V1__THIEF__KIND__UNKNOWN] = "unknown", [PERFD__V1__THIEF__KIND__OTHER] = "other",
    [PERFD__V1__THIEF__KIND__KERNEL] = "kernel",   [PERFD__V1__THIEF__KIND__PERFD] = "perfd",
    [PERFD__V1__THIEF__KIND__JOB] = "job",
};

static void add_cells(const void *context, const struct group *group, size_t index,
                      struct table *table)
{
    const struct noise *noise = context;
    const struct profile *profile = noise->grouping.profile;
    const struct thief *thief = &profile->thieves.items[group->subject];
    struct cell command = cell_text(thief->command);
    uint32_t pid = thief->pid;

    if (thief->process != PROFILE_NONE) {
        const struct process *process = &profile->processes.items[thief->process];

        command = table_keep(table, process_program(process));
        pid = process->row.pid;
    }
    if (!(noise->grouping.query->options & BY_HOST))
        table_add(table, cell_text(profile->hosts.items[thief->host]));
    table_add(table, command, cell_if(pid > 0, cell_id(pid)),
              cell_text(kinds[(size_t)thief->kind < LENGTH(kinds) ? thief->kind : 0]),
              cell_seconds(noise->stolen_ns.items[index]));
}

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    bool has_host = query->options & BY_HOST;
    const struct row_layout layout = {columns + has_host, LENGTH(columns) - has_host, false,
                                      add_cells};
    struct noise noise = {0};
    struct grouping *grouping = &noise.grouping;

    grouping_init(grouping, profile, query);
    array_for_each(spell, &profile->measures.spells) {
        if (!spell_is_stolen(spell) || !spell->time_ns ||
            !grouping_selects(grouping, &spell->origin) ||
            profile_is_launcher(profile, profile_process_of(profile, spell->origin.thread)))
            continue;

        struct split split = grouping_split(grouping, &spell->origin, spell->origin.path);
        size_t index = grouping_find(grouping, split, spell->subject);
        uint64_t *stolen_ns = array_at(&noise.stolen_ns, index);
        *stolen_ns += spell->time_ns;
        grouping->groups.items[index].order = largest_first(*stolen_ns);
    }
    grouping_write(grouping, &layout, &noise, table);
    grouping_finish(grouping);
    array_finish(&noise.stolen_ns);
}

const struct view noise_view = {
    .name = "noise",
    .description = "who had a CPU while the job waited for it",
    .options = SPLIT_AND_SELECT,
    .source = "sched",
    .when_empty = "Nothing took a CPU from the job, or there is no scheduler data.",
    .replays = REPLAYS_SPELLS,
    .fill = fill,
};
