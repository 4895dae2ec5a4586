/* The processes view. */
#include "cli/views/grouping.h"

static const struct column columns[] = {
    {"host", COLUMN_TEXT, 0},
    {"pid", COLUMN_ID, 0},
    {"rank", COLUMN_ID, 0},
    {"command", COLUMN_TEXT, 0},
    {"state", COLUMN_TEXT, 0},
    {"exit_code", COLUMN_ID, 0},
    {"signal", COLUMN_ID, 0},
    {"wall_s", COLUMN_SECONDS, 0},
    {"cpu_s", COLUMN_SECONDS, COLUMN_WEIGHT},
    {"threads", COLUMN_COUNT, COLUMN_DETAIL},
    {"max_rss_bytes", COLUMN_BYTES, COLUMN_DETAIL},
};

static const char *state_of(const struct file *file, const struct process *process)
{
    switch (process->row.state) {
    case PERFD__V1__PROCESS__STATE__RUNNING:
        /* Nobody saw what became of it after its daemon ended. */
        return file->state == FILE_GROWING ? "running" : "unknown";
    case PERFD__V1__PROCESS__STATE__EXITED:
        return "exited";
    case PERFD__V1__PROCESS__STATE__KILLED:
        return "killed";
    case PERFD__V1__PROCESS__STATE__DETACHED:
        return "detached";
    default:
        return "unknown";
    }
}

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    table_add_columns(table, columns, LENGTH(columns));
    array_for_each(process, &profile->processes) {
        const struct file *file = &profile->files.items[process->file];
        const Perfd__V1__Process *row = &process->row;

        if (process->undefined || !query_selects_rank(query, process->rank))
            continue;
        table_add(table, cell_text(profile->hosts.items[file->host]), cell_id(row->pid),
                  cell_id(process->rank), cell_text(row->command),
                  cell_text(state_of(file, process)),
                  cell_if(row->state == PERFD__V1__PROCESS__STATE__EXITED, cell_id(row->exit_code)),
                  cell_if(row->state == PERFD__V1__PROCESS__STATE__KILLED, cell_id(row->signal)),
                  cell_seconds(span_length_ns(process->life)),
                  cell_if(row->cpu_ns > 0, cell_seconds(row->cpu_ns)),
                  cell_if(row->thread_count > 0, cell_count(row->thread_count)),
                  cell_if(row->max_rss_bytes > 0, cell_count(row->max_rss_bytes)));
    }
}

const struct view processes_view = {
    .name = "processes",
    .description = "the job's processes, and how they ended",
    .options = BY_HOST | BY_RANK | SELECT_RANK,
    .fill = fill,
};
