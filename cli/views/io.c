/* The io view: calls, bytes and time by file. */
#include "cli/views/grouping.h"

enum {
    READING,
    WRITING,
};

struct file_sum {
    uint64_t calls;
    uint64_t time_ns;
    uint64_t bytes[2];
    uint64_t transfers[2];
};

struct files {
    struct grouping grouping;
    ARRAY(struct file_sum) rows;
};

static const struct column columns[] = {
    {"file", COLUMN_TEXT, 0},
    {"calls", COLUMN_COUNT, 0},
    {"reads", COLUMN_COUNT, COLUMN_DETAIL},
    {"read_bytes", COLUMN_BYTES, 0},
    {"writes", COLUMN_COUNT, COLUMN_DETAIL},
    {"written_bytes", COLUMN_BYTES, 0},
    {"total_s", COLUMN_SECONDS, COLUMN_WEIGHT},
};

static void add_io(struct files *files, const struct io *io)
{
    struct grouping *grouping = &files->grouping;
    const struct profile *profile = grouping->profile;
    size_t index = grouping_find(
        grouping, grouping_split(grouping, &io->origin, io_region(profile, io)), io->file);
    struct file_sum *sum = array_at(&files->rows, index);
    size_t direction = io->is_write ? WRITING : READING;

    sum->calls += io->calls;
    sum->time_ns = add_capped(sum->time_ns, io->time_ns);
    sum->bytes[direction] = add_capped(sum->bytes[direction], io->bytes);
    sum->transfers[direction] += io->transfers;
    grouping_spread(grouping, index, profile_process_of(profile, io->origin.thread)->rank,
                    io->time_ns);
    grouping->groups.items[index].order = largest_first(sum->time_ns);
}

static void add_cells(const void *context, const struct group *group, size_t index,
                      struct table *table)
{
    const struct files *files = context;
    const struct file_sum *sum = &files->rows.items[index];

    table_add(table, cell_text(files->grouping.profile->names.items[group->subject].text),
              cell_count(sum->calls), cell_count(sum->transfers[READING]),
              cell_count(sum->bytes[READING]), cell_count(sum->transfers[WRITING]),
              cell_count(sum->bytes[WRITING]), cell_seconds(sum->time_ns));
}

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    static const struct row_layout layout = {columns, LENGTH(columns), true, add_cells};
    struct files files = {0};

    grouping_init(&files.grouping, profile, query);
    array_for_each(io, &profile->measures.io) {
        if (grouping_selects(&files.grouping, &io->origin))
            add_io(&files, io);
    }
    grouping_write(&files.grouping, &layout, &files, table);
    grouping_finish(&files.grouping);
    array_finish(&files.rows);
}

const struct view io_view = {
    .name = "io",
    .description = "calls, bytes and time by file",
    .options = SPLIT_AND_SELECT & ~(BY_TIME | SELECT_WINDOW),
    .source = "io",
    .when_empty = "Files are recorded with `perfd-run --with io`.",
    .fill = fill,
};
