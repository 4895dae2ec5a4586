/* What differs between two jobs: the facts of the job view, the sources, and the binaries. */
#include <string.h>

#include "cli/diff/diff.h"
#include "cli/views/view.h"
#include "shared/util/memory.h"

#define BUILD_ID_PREFIX "build_id."
/* A binary is known only by what was recorded in it, so a minor one may be absent by chance. */
#define MAJOR_BINARY_SHARE 0.1
#define MAJOR_BINARY_SAMPLES 20

struct fact {
    char *key;
    text_list values[2]; /* Of the old and the new run. Hosts may have several. */
};

struct facts {
    ARRAY(struct fact) list;
    struct map indexes;
};

static const struct column columns[] = {
    {"name", COLUMN_TEXT, 0}, {"old", COLUMN_TEXT, 0}, {"new", COLUMN_TEXT, 0}};

/* These differ between any two runs. */
static bool is_incidental(const char *key)
{
    static const char *const keys[] = {"start", "wall_s", "env.SLURM_JOB_ID", "env.PBS_JOBID"};

    for (size_t i = 0; i < LENGTH(keys); i++) {
        if (strcmp(key, keys[i]) == 0)
            return true;
    }
    return text_after(key, "perfd.");
}

static void add_value(struct facts *facts, size_t side, const char *key, const char *value)
{
    union map_value *index = map_put(&facts->indexes, key, strlen(key));

    if (!index->number) {
        array_push(&facts->list)->key = text_copy(key);
        index->number = facts->list.count;
    }

    struct fact *fact = array_at(&facts->list, index->number - 1);
    array_append(&fact->values[side], text_copy(value));
}

static void gather(struct facts *facts, size_t side, const struct profile *profile)
{
    const struct query query = {0};
    struct table job = {0};
    struct table sources = {0};

    job_view.fill(profile, &query, &job);
    for (size_t row = 0; row < table_row_count(&job); row++) {
        struct cell key = table_get(&job, row, "key");
        struct cell value = table_get(&job, row, "value");

        if (key.known && value.known && !is_incidental(key.text))
            add_value(facts, side, key.text, value.text);
    }
    sources_view.fill(profile, &query, &sources);
    for (size_t row = 0; row < table_row_count(&sources); row++) {
        char *key = text_format("source.%s", table_get(&sources, row, "source").text);

        add_value(facts, side, key, table_get(&sources, row, "state").text);
        free(key);
    }
    table_finish(&job);
    table_finish(&sources);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Returns the distinct values in order, allocated. */
static char *join(text_list *values)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = memory_check(open_memstream(&text, &size));

    array_sort(values, compare_texts);
    for (size_t i = 0; i < values->count; i++) {
        if (i == 0 || strcmp(values->items[i - 1], values->items[i]) != 0)
            fprintf(stream, "%s%s", i ? " | " : "", values->items[i]);
    }
    fclose(stream);
    return memory_check(text);
}

static bool is_major_binary(const struct run *run, const char *module)
{
    double time_s = 0;
    double samples = 0;

    array_for_each(item, &run->items) {
        if (item->part == PART_HOTSPOTS && strcmp(item->module, module) == 0) {
            time_s += item->mean.time_s;
            samples += item->calls * run->rank_count;
        }
    }
    return samples >= MAJOR_BINARY_SAMPLES && time_s >= MAJOR_BINARY_SHARE * run->sampled_s;
}

static bool is_chance(const struct diff *diff, const struct fact *fact)
{
    const char *module = text_after(fact->key, BUILD_ID_PREFIX);

    if (!module || (fact->values[0].count && fact->values[1].count))
        return false;
    return !diff->old.has[PART_HOTSPOTS] || !diff->new.has[PART_HOTSPOTS] ||
           !is_major_binary(fact->values[0].count ? &diff->old : &diff->new, module);
}

void differences_find(const struct diff *diff, struct table *table)
{
    struct facts facts = {0};

    gather(&facts, 0, diff->old.profile);
    gather(&facts, 1, diff->new.profile);
    table_add_columns(table, columns, LENGTH(columns));
    array_for_each(fact, &facts.list) {
        struct cell key = table_keep(table, fact->key);
        char *old = join(&fact->values[0]);
        char *new = join(&fact->values[1]);

        if (strcmp(old, new) != 0 && !is_chance(diff, fact))
            table_add(table, key, table_keep(table, text_copy(old)),
                      table_keep(table, text_copy(new)));
        free(old);
        free(new);
        text_list_finish(&fact->values[0]);
        text_list_finish(&fact->values[1]);
    }
    array_finish(&facts.list);
    map_finish(&facts.indexes);
}
