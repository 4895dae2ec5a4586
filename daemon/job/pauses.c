/* Keeps each process's pauses, for the recording and to tell which samples count. */
#include "daemon/job/pauses.h"

#include "daemon/recorder.h"
#include "shared/util/number.h"

#define PAUSE_ROWS_MAX 65536
/* Longer than the time between two readings of a series. */
#define PAUSE_MEMORY_NS (10 * NS_PER_S)

bool pauses_window_is_closed(const struct daemon_options *options, uint64_t time_ns)
{
    const struct agent_settings *agent = &options->agent;

    return time_ns < agent->window_start_ns ||
           (agent->window_end_ns && time_ns >= agent->window_end_ns);
}

uint64_t pauses_next_window_edge_ns(const struct daemon_options *options, uint64_t now_ns)
{
    if (now_ns < options->agent.window_start_ns)
        return options->agent.window_start_ns;
    return now_ns < options->agent.window_end_ns ? options->agent.window_end_ns : UINT64_MAX;
}

void pauses_init(struct process *process, const struct process *parent)
{
    const struct daemon_options *options = process->recorder->options;

    process->pauses.by_program =
        parent ? parent->pauses.by_program : options->agent.flags & AGENT_START_PAUSED;
    pauses_follow_window(process, process->row->start_ns);
}

void pauses_finish(struct process *process)
{
    pauses_set(process, false, process->row->end_ns);
    array_finish(&process->pauses.recent);
}

static void start_pause(struct process *process, uint64_t time_ns)
{
    struct recorder *recorder = process->recorder;
    struct pauses *pauses = &process->pauses;

    array_append(&pauses->recent, ((struct pause_span){time_ns, UINT64_MAX}));
    if (ledger_count(&recorder->ledger, LEDGER_PAUSES) >= PAUSE_ROWS_MAX) {
        recorder_note(recorder, NULL,
                      "Only the first %d pauses are listed; the totals leave out all of them",
                      PAUSE_ROWS_MAX);
        return;
    }
    pauses->row = ledger_add(&recorder->ledger, LEDGER_PAUSES);
    pauses->row->process = process->row->id;
    pauses->row->start_ns = time_ns;
}

void pauses_set(struct process *process, bool paused, uint64_t time_ns)
{
    struct pauses *pauses = &process->pauses;
    struct pause_span *last =
        pauses->recent.count ? &pauses->recent.items[pauses->recent.count - 1] : NULL;
    bool was_paused = last && last->end_ns == UINT64_MAX;

    if (paused && !was_paused)
        start_pause(process, MAX(time_ns, last ? last->end_ns : process->row->start_ns));
    if (paused || !was_paused)
        return;
    last->end_ns = MAX(time_ns, last->start_ns);
    if (pauses->row) {
        pauses->row->end_ns = last->end_ns;
        ledger_touch(pauses->row);
    }
    pauses->row = NULL;
}

void pauses_follow_window(struct process *process, uint64_t now_ns)
{
    const struct daemon_options *options = process->recorder->options;
    const struct agent_settings *agent = &options->agent;

    /* The daemon may come late to an edge, or have slept through both. */
    if (process->pauses.by_program || now_ns < agent->window_start_ns) {
        pauses_set(process, true, now_ns);
        return;
    }
    if (!process->pauses.window_has_ended)
        pauses_set(process, false, agent->window_start_ns ? agent->window_start_ns : now_ns);
    if (pauses_window_is_closed(options, now_ns)) {
        pauses_set(process, true, agent->window_end_ns);
        process->pauses.window_has_ended = true;
    }
}

bool pauses_take_recorded(const struct process *process, struct pause_span *rest,
                          struct pause_span *part)
{
    *part = *rest;
    array_for_each(pause, &process->pauses.recent) {
        if (pause->start_ns > part->start_ns) {
            part->end_ns = MIN(part->end_ns, pause->start_ns);
            break;
        }
        part->start_ns = MAX(part->start_ns, pause->end_ns);
    }
    rest->start_ns = part->end_ns;
    return part->start_ns < part->end_ns;
}

bool pauses_cover(const struct process *process, uint64_t time_ns)
{
    for (size_t i = process->pauses.recent.count; i-- > 0;) {
        const struct pause_span *span = &process->pauses.recent.items[i];

        if (time_ns >= span->start_ns)
            return time_ns < span->end_ns;
    }
    return false;
}

void pauses_forget(struct process *process, uint64_t horizon_ns)
{
    size_t kept = 0;

    array_for_each(span, &process->pauses.recent) {
        if (span->end_ns > subtract_capped(horizon_ns, PAUSE_MEMORY_NS))
            process->pauses.recent.items[kept++] = *span;
    }
    process->pauses.recent.count = kept;
}

size_t pause_spans_find(const pause_span_list *pauses, uint64_t time_ns)
{
    size_t first = 0;

    for (size_t end = pauses->count; first < end;) {
        size_t middle = first + (end - first) / 2;

        if (pauses->items[middle].end_ns <= time_ns)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

bool pause_spans_cover(const pause_span_list *pauses, uint64_t time_ns)
{
    size_t index = pause_spans_find(pauses, time_ns);

    return index < pauses->count && pauses->items[index].start_ns <= time_ns;
}
