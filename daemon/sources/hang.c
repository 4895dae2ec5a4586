/* Notices that all ranks of the node have long been stuck in MPI, and keeps where they stood. */
#include "daemon/sources/agent/segment.h"

#define NEVER UINT64_MAX

static bool is_in_mpi(const struct ledger *ledger, uint32_t path_id)
{
    const Perfd__V1__Path *path = path_id ? ledger_row(ledger, LEDGER_PATHS, path_id) : NULL;
    const Perfd__V1__Site *site = path ? ledger_row(ledger, LEDGER_SITES, path->site) : NULL;

    return site && site->kind == PERFD__V1__SITE__KIND__MPI;
}

/* Since when a thread of it has been stuck, and none has got anywhere in MPI. */
static uint64_t stuck_since_ns(const struct process *process)
{
    uint64_t stuck_ns = NEVER;
    uint64_t progress_ns = 0;

    array_for_each(item, &process->threads) {
        const Perfd__V1__Position *position = (*item)->position;

        if (!position || position->gone)
            continue;
        if (position->polling_ns)
            stuck_ns = MIN(stuck_ns, position->polling_ns);
        else if (position->entered_ns && is_in_mpi(&process->recorder->ledger, position->path))
            stuck_ns = MIN(stuck_ns, position->entered_ns);
        else
            progress_ns = MAX(progress_ns, (*item)->mpi_progress_ns);
    }
    return MAX(stuck_ns, progress_ns);
}

static void keep_positions(struct recorder *recorder)
{
    array_for_each(process, &recorder->processes) {
        array_for_each(thread, &(*process)->threads) {
            const Perfd__V1__Position *position = (*thread)->position;

            if (!position || (*thread)->end_ns)
                continue;

            Perfd__V1__Position *copy = ledger_add(&recorder->ledger, LEDGER_HANG_POSITIONS);
            char *empty = copy->peers;
            *copy = *position;
            copy->peers = empty;
            ledger_set_text(copy, &copy->peers, position->peers);
        }
    }
}

static void hang_snapshot(void *state)
{
    struct recorder *recorder = state;
    uint64_t patience_ns = recorder->options->hang_ns;
    uint64_t now_ns = recorder->counter_time.ns;
    uint64_t since_ns = 0;

    if (!patience_ns || recorder->node->hang_ns)
        return;
    array_for_each(process, &recorder->processes) {
        if ((*process)->segment && (*process)->segment->has_mpi && !(*process)->end_noticed_ns)
            since_ns = MAX(since_ns, stuck_since_ns(*process));
    }
    if (!since_ns || since_ns > now_ns || now_ns - since_ns < patience_ns)
        return;
    SOURCES_EACH(recorder, look);
    keep_positions(recorder);
    recorder->node->hang_ns = now_ns;

    char *text = text_format(
        "every rank on %s has been waiting in MPI for %.0f s; for where, and for "
        "whom: perfd report %s --view hang",
        recorder->node->host, (double)(now_ns - since_ns) / NS_PER_S, recorder->options->output);
    recorder_alarm(recorder, text);
    free(text);
}

const struct source_type hang_source = {
    .snapshot = hang_snapshot,
};
