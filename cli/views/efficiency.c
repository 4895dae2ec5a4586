/* The efficiency view: the POP metrics. */
#include "cli/analysis/efficiency.h"
#include "cli/views/view.h"

static const struct column columns[] = {
    {"metric", COLUMN_TEXT, 0},
    {"value", COLUMN_FRACTION, 0},
    {"meaning", COLUMN_PROSE, 0},
};

static void fill(const struct profile *profile, const struct query *query UNUSED,
                 struct table *table)
{
    struct efficiency efficiency = efficiency_measure(profile);

    table_add_columns(table, columns, LENGTH(columns));
    if (!efficiency.useful_max_ns)
        return;
    table_add(table, cell_text("parallel"), cell_number(efficiency_parallel(&efficiency)),
              cell_text("The ranks' time outside MPI; the product of the other two"));
    table_add(table, cell_text("load_balance"), cell_number(efficiency_load_balance(&efficiency)),
              cell_text("The mean rank's time outside MPI, against the busiest's"));
    table_add(table, cell_text("communication"), cell_number(efficiency_communication(&efficiency)),
              cell_text("The busiest rank's time outside MPI, against the run's"));
}

const struct view efficiency_view = {
    .name = "efficiency",
    .description = "how well the job uses its ranks, by the POP metrics",
    .when_empty = "The job made no MPI calls that perfd could measure.",
    .fill = fill,
};
