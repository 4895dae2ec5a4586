/* Copies a few rows and columns of a view into a section for people. */
#include "cli/views/excerpt.h"

#include <string.h>

/* Rows below this share of their table are left out, except the first few. */
#define SHARE_MIN 0.005
#define ROWS_MIN 3

static bool is_shown(const struct profile *profile, const char *column)
{
    bool is_spread = text_after(column, "rank_") || strcmp(column, "slowest_rank") == 0;

    if (strcmp(column, "host") == 0)
        return profile->hosts.count > 1;
    /* The share and the spread say more, and names need the room. */
    if (strcmp(column, "self_cpu_s") == 0)
        return profile->ranks.count < 2;
    return !is_spread || profile->ranks.count > 1;
}

struct section *excerpt_start(struct document *document, const struct profile *profile,
                              const struct excerpt *excerpt, const struct table *source)
{
    struct section *section = array_push(&document->sections);

    *section = (struct section){.name = excerpt->title, .audience = FOR_PEOPLE};
    for (const char *const *name = excerpt->columns; *name; name++) {
        int index = table_find_column(source, *name);
        struct column column = {*name, COLUMN_FRACTION, 0};

        if (index >= 0)
            column = source->columns.items[index];
        /* Names are shortened before these few columns are given up. */
        column.flags = 0;
        if (is_shown(profile, *name))
            table_add_columns(&section->table, &column, 1);
    }
    return section;
}

void excerpt_add_row(struct section *section, const struct table *source, size_t row, double share)
{
    array_for_each(column, &section->table.columns) {
        table_add(&section->table, column->type == COLUMN_FRACTION
                                       ? cell_number(share)
                                       : table_get(source, row, column->name));
    }
}

struct section *excerpt_add(struct document *document, const struct profile *profile,
                            const struct excerpt *excerpt, struct table source, double whole)
{
    size_t count = MIN(table_row_count(&source), excerpt->rows);
    struct section *section = count ? excerpt_start(document, profile, excerpt, &source) : NULL;

    if (excerpt->measure)
        table_sort(&source, (size_t)table_find_column(&source, excerpt->measure));
    for (size_t row = 0; row < count; row++) {
        double share = whole > 0 ? table_get(&source, row, excerpt->measure).number / whole : 1;

        if (share >= SHARE_MIN || row < ROWS_MIN)
            excerpt_add_row(section, &source, row, share);
    }
    table_finish(&source);
    return section;
}
