/* The findings view: what is worth fixing, the costliest first. */
#include "cli/views/judge.h"
#include "cli/views/view.h"

static const struct column columns[] = {
    {"kind", COLUMN_TEXT, 0}, {"cost_s", COLUMN_SECONDS, 0}, {"rank", COLUMN_ID, 0},
    {"view", COLUMN_TEXT, 0}, {"text", COLUMN_PROSE, 0},
};

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    finding_list findings = {0};

    judge_job(profile, query->analysis, &findings);
    table_add_columns(table, columns, LENGTH(columns));
    array_for_each(finding, &findings) {
        if (finding->rank < 0 || query_selects_rank(query, finding->rank))
            table_add(table, cell_text(finding->kind),
                      cell_if(finding->cost_ns, cell_seconds(finding->cost_ns)),
                      cell_id(finding->rank), cell_text(finding->view),
                      table_keep(table, text_copy(finding->text)));
    }
    findings_finish(&findings);
}

const struct view findings_view = {
    .name = "findings",
    .description = "what is worth fixing, and the wall time that it costs",
    .options = SELECT_RANK,
    .when_empty = "perfd found nothing that costs a notable part of the run.",
    .analyses = ANALYSES_WAITS,
    .fill = fill,
};
