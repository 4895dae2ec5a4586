/* The sources view: what was collected on each host, and why the rest was not. */
#include "cli/views/view.h"

static const struct column columns[] = {
    {"source", COLUMN_TEXT, 0}, {"host", COLUMN_TEXT, 0},  {"state", COLUMN_TEXT, 0},
    {"kept", COLUMN_COUNT, 0},  {"lost", COLUMN_COUNT, 0}, {"reason", COLUMN_PROSE, 0},
};

/* From the poorest. */
static const char *const states[] = {"off", "fallback", "on"};

struct host_source {
    Perfd__V1__Source source;
    uint32_t host;
};

static size_t state_of(const Perfd__V1__Source *source)
{
    if (source->state == PERFD__V1__SOURCE__STATE__ON)
        return 2;
    return source->state == PERFD__V1__SOURCE__STATE__FALLBACK;
}

/* Where a host has several files, the poorest state stands for all. */
static void merge(Perfd__V1__Source *sum, const Perfd__V1__Source *source)
{
    if (state_of(source) < state_of(sum)) {
        sum->state = source->state;
        sum->reason = source->reason;
    }
    sum->kept += source->kept;
    sum->lost += source->lost;
}

static void fill(const struct profile *profile, const struct query *query UNUSED,
                 struct table *table)
{
    ARRAY(struct host_source) rows = {0};
    struct map indexes = {0};

    array_for_each(file, &profile->files) {
        array_for_each(source, &file->sources) {
            const uintptr_t key[] = {(uintptr_t)source->name, file->host};
            union map_value *index = map_put(&indexes, key, sizeof(key));

            if (index->number) {
                merge(&array_at(&rows, index->number - 1)->source, source);
            } else {
                *array_push(&rows) = (struct host_source){*source, file->host};
                index->number = rows.count;
            }
        }
    }
    table_add_columns(table, columns, LENGTH(columns));
    array_for_each(row, &rows) {
        table_add(table, cell_text(row->source.name), cell_text(profile->hosts.items[row->host]),
                  cell_text(states[state_of(&row->source)]), cell_count(row->source.kept),
                  cell_count(row->source.lost), cell_text(row->source.reason));
    }
    array_finish(&rows);
    map_finish(&indexes);
}

const struct view sources_view = {
    .name = "sources",
    .description = "what was collected on each host, and why the rest was not",
    .options = BY_HOST,
    .fill = fill,
};
