/*
 * The source behind --counters, from outside the job. Each thread gets events of its own when it is
 * seen. What threads count before that, or without ever being seen, is the difference to an
 * inherited event on their family: all that descends from a process that joined, or from a rank.
 */
#include "daemon/sources/counters/state.h"
#include "shared/util/memory.h"

static Perfd__V1__Source *add_source_row(struct recorder *recorder, const char *name,
                                         Perfd__V1__Source__State state, const char *reason)
{
    Perfd__V1__Source *row = ledger_add(&recorder->ledger, LEDGER_SOURCES);

    row->state = state;
    ledger_set_text(row, &row->name, name);
    ledger_set_text(row, &row->reason, reason);
    return row;
}

static void add_definition(struct counters *counters, const struct counter_definition *definition)
{
    struct recorder *recorder = counters->recorder;
    Perfd__V1__Source *row = counters->row;
    char *key = text_format("counter.%s", definition->name);

    if (definition->method == COUNTER_LACKING) {
        add_source_row(recorder, key, PERFD__V1__SOURCE__STATE__OFF, definition->reason);
    } else {
        recorder_set_fact(recorder, key, definition->event);
        counters->definitions[counters->count] = definition;
        counters->sites[counters->count++] =
            dictionary_named_site(&recorder->dictionary, PERFD__V1__SITE__KIND__COUNTER,
                                  definition->name, definition->unit);
        if (row->state == PERFD__V1__SOURCE__STATE__OFF)
            row->state = PERFD__V1__SOURCE__STATE__ON;
    }
    if (definition->method == COUNTER_BY_KERNEL && row->state == PERFD__V1__SOURCE__STATE__ON) {
        char *reason = text_format("%s is counted through libpfm and perf_event, since %s",
                                   definition->name, definition->reason);

        row->state = PERFD__V1__SOURCE__STATE__FALLBACK;
        ledger_set_text(row, &row->reason, reason);
        free(reason);
    }
    free(key);
}

static void *counters_start(struct recorder *recorder)
{
    struct counters *counters = memory_new(1, sizeof(*counters));

    counters->recorder = recorder;
    if (recorder->options->counters.count)
        counters->row = add_source_row(recorder, "counters", PERFD__V1__SOURCE__STATE__OFF, "");
    array_for_each(definition, &recorder->options->counters)
        add_definition(counters, definition);
    if (counters->count)
        return counters;
    free(counters);
    return NULL;
}

static void counters_join(void *state, struct process *process)
{
    struct counters *counters = state;

    /* A child that is there already inherits nothing from its parent. */
    if (process->was_running || !counters_find_family(counters, process->row->id))
        counters_found_family(counters, process, process->was_running ? 0 : COUNTER_FROM_EXEC);
}

static int32_t family_rank(const struct family *family)
{
    return family->head ? family->head->row->rank : family->rank;
}

/* Under an outer perfd-run, a rank's brief threads would otherwise be the launcher's. */
static bool needs_family(struct counters *counters, const struct process *process)
{
    const struct family *family = counters_find_family(counters, process->row->id);

    return process->row->rank >= 0 && !process->end_noticed_ns && !process->main_thread->end_ns &&
           (!family || family_rank(family) != process->row->rank);
}

static void counters_drain(void *state, uint64_t horizon_ns)
{
    struct counters *counters = state;
    bool is_due = horizon_ns >= counters->due_ns;

    array_for_each(process, &counters->recorder->processes) {
        array_for_each(thread, &(*process)->threads)
            counters_watch_thread(counters, *thread, 0);
        /* A reading at a pause's edge keeps the two sides apart. */
        is_due |= (*process)->pauses.recent.count || (*process)->end_noticed_ns;
    }
    array_for_each(process, &counters->recorder->processes) {
        if (needs_family(counters, *process))
            counters_found_family(counters, *process, 0);
    }
    if (is_due)
        counters_read_all(counters, horizon_ns);
    recorder_drain_within(counters->recorder, counters->due_ns - horizon_ns);
}

static void counters_snapshot(void *state)
{
    struct counters *counters = state;

    array_for_each(process, &counters->recorder->processes) {
        array_for_each(thread, &(*process)->threads) {
            if ((*thread)->counts)
                counters_credit_thread(counters, *thread);
        }
    }
    array_for_each(family, &counters->families)
        counters_credit_family(counters, *family);
}

static void counters_remove_thread(void *state, struct thread *thread)
{
    struct counters *counters = state;

    if (!thread->counts)
        return;
    counters_read_thread(counters, thread, counters->recorder->counter_time.ns);
    counters_credit_thread(counters, thread);
    counters_close(counters, thread->counts->counts);
    free(thread->counts);
    thread->counts = NULL;
}

static void counters_remove_process(void *state, struct process *process)
{
    struct counters *counters = state;
    struct family *family = counters_find_family(counters, process->row->id);

    if (!family || family->head != process)
        return;
    array_for_each(thread, &process->threads) {
        if ((*thread)->counts)
            counters_credit_thread(counters, *thread);
    }
    counters_credit_family(counters, family);
    /* Those that outlive it go on counting. */
    bool has_survivors = false;
    array_for_each(other, &counters->recorder->processes)
        has_survivors |=
            *other != process && counters_find_family(counters, (*other)->row->id) == family;
    if (!family->thread_id && has_survivors)
        family->thread_id = tasks_shared_thread(family->head)->row->id;
    family->head = NULL;
    family->rank = process->row->rank;
    for (size_t i = 0; i < counters->count; i++)
        family->counts[i].series.process = NULL;
    if (!has_survivors)
        counters_close(counters, family->counts);
}

static void counters_stop(void *state)
{
    struct counters *counters = state;

    array_for_each(family, &counters->families) {
        counters_close(counters, (*family)->counts);
        free(*family);
    }
    array_finish(&counters->families);
    map_finish(&counters->families_by_process);
    free(counters);
}

const struct source_type counters_source = {
    .start = counters_start,
    .join = counters_join,
    .drain = counters_drain,
    .snapshot = counters_snapshot,
    .remove_thread = counters_remove_thread,
    .remove_process = counters_remove_process,
    .stop = counters_stop,
};
