/* The job view: facts about the job. `host` is set only where hosts differ. */
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "cli/views/view.h"
#include "shared/util/memory.h"

struct fact {
    const char *key;
    const char *value;
    uint32_t host;
};

typedef ARRAY(struct fact) fact_list;

static const struct column columns[] = {
    {"key", COLUMN_TEXT, 0},
    {"host", COLUMN_TEXT, 0},
    {"value", COLUMN_PROSE, 0},
};

/* Takes over the value. */
static void add_own(struct table *table, const char *key, char *value)
{
    table_add(table, cell_text(key), CELL_NULL, table_keep(table, value));
}

static char *spell_seconds(uint64_t time_ns)
{
    return text_format("%" PRIu64 ".%09" PRIu64, time_ns / NS_PER_S, time_ns % NS_PER_S);
}

static char *spell_date(uint64_t realtime_ns)
{
    time_t seconds = (time_t)(realtime_ns / NS_PER_S);
    char text[sizeof("YYYY-MM-DDThh:mm:ssZ")] = "";
    struct tm parts;

    if (realtime_ns && gmtime_r(&seconds, &parts))
        strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", &parts);
    return text_copy(text);
}

static char *spell_hosts(const struct profile *profile)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = memory_check(open_memstream(&text, &size));

    for (size_t i = 0; i < profile->hosts.count; i++)
        fprintf(stream, "%s%s", i ? "," : "", profile->hosts.items[i]);
    fclose(stream);
    return memory_check(text);
}

static int compare_facts(const void *left, const void *right)
{
    const struct fact *a = left;
    const struct fact *b = right;
    int order = strcmp(a->key, b->key);

    if (order == 0)
        order = COMPARE(a->host, b->host);
    return order ? order : strcmp(a->value, b->value);
}

/* Adds one row for a key that has one value, and else a row for each host and value. */
static void add_facts(const struct profile *profile, fact_list *list, struct table *table)
{
    const struct fact *facts = list->items;

    array_sort(list, compare_facts);
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        bool differs = false;

        for (; end < list->count && strcmp(facts[end].key, facts[first].key) == 0; end++)
            differs |= facts[end].value != facts[first].value;
        for (size_t i = first; i < (differs ? end : first + 1); i++) {
            if (i == first || compare_facts(&facts[i - 1], &facts[i]) != 0)
                table_add(table, cell_text(facts[i].key),
                          cell_if(differs, cell_text(profile->hosts.items[facts[i].host])),
                          {.known = true, .text = facts[i].value});
        }
    }
    array_finish(list);
}

static void fill(const struct profile *profile, const struct query *query UNUSED,
                 struct table *table)
{
    struct cost cost = profile_cost(profile);
    fact_list facts = {0};

    table_add_columns(table, columns, LENGTH(columns));
    add_own(table, "start", spell_date(profile->realtime_ns));
    add_own(table, "wall_s", spell_seconds(profile->wall_ns));
    add_own(table, "hosts", spell_hosts(profile));
    add_own(table, "ranks", text_format("%zu", MAX(profile->ranks.count, profile->world_size)));
    array_for_each(file, &profile->files) {
        array_for_each(fact, &file->facts)
            *array_push(&facts) = (struct fact){fact->key, fact->value, file->host};
    }
    add_facts(profile, &facts, table);

    add_own(table, "perfd.daemon_cpu_s", spell_seconds(cost.daemon_cpu_ns));
    add_own(table, "perfd.daemon_max_rss_bytes",
            text_format("%" PRIu64, cost.daemon_max_rss_bytes));
    add_own(table, "perfd.job_cost_s", spell_seconds(cost.inside_job_ns));
    array_for_each(binary, &profile->binaries) {
        if (!*binary->build_id)
            continue;

        const char *key =
            table_keep(table, text_format("build_id.%s", basename(binary->path))).text;
        *array_push(&facts) = (struct fact){key, binary->build_id, binary->host};
    }
    add_facts(profile, &facts, table);
}

const struct view job_view = {
    .name = "job",
    .description = "facts about the job: its command, hosts, labels and build ids",
    .fill = fill,
};
