/* Turns readings into the totals and the timeline of their series. */
#include "daemon/record/series.h"

#include <math.h>

#include "daemon/recorder.h"
#include "shared/util/number.h"

#define SERIES_MAX 262144
/* A reading that is made for a pause's edge comes up to this much after it. */
#define EDGE_NS (5 * NS_PER_MS)

/* The part of a span that lies outside pauses. */
struct recorded {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t length_ns; /* Less than from start to end if there are pauses between. */
};

void series_init(struct series *series, struct recorder *recorder,
                 const struct series_options *options)
{
    const struct thread *thread = options->thread;
    struct process *process = thread ? thread->process : options->process;
    uint64_t born_ns = process ? process->row->start_ns : recorder->node->start_ns;

    if (thread)
        born_ns = thread->row->start_ns;
    born_ns = MAX(born_ns, recorder->node->attached_ns);
    *series = (struct series){
        .recorder = recorder,
        .source = options->source,
        .process = process,
        .thread = thread ? thread->row->id : 0,
        .site = dictionary_named_site(&recorder->dictionary, PERFD__V1__SITE__KIND__COUNTER,
                                      options->name, options->unit),
        .kind = options->kind,
        .time_ns = options->start_ns ? options->start_ns : born_ns,
    };
}

static const pause_span_list *pauses_of(const struct series *series)
{
    return series->process ? &series->process->pauses.recent : node_pauses_follow(series->recorder);
}

static struct recorded find_recorded(const pause_span_list *pauses, uint64_t start_ns,
                                     uint64_t end_ns)
{
    struct recorded part = {start_ns, end_ns, end_ns - start_ns};

    for (size_t i = pause_spans_find(pauses, start_ns);
         i < pauses->count && pauses->items[i].start_ns < end_ns; i++) {
        struct pause_span pause = pauses->items[i];

        part.length_ns -= MIN(pause.end_ns, end_ns) - MAX(pause.start_ns, start_ns);
        if (pause.start_ns <= part.start_ns)
            part.start_ns = MIN(pause.end_ns, end_ns);
        if (pause.end_ns >= end_ns)
            part.end_ns = MAX(pause.start_ns, part.start_ns);
    }
    return part;
}

static void add_entry(const struct series *series, struct recorded part, double value)
{
    struct timeline *timeline = &series->recorder->timeline;
    Perfd__V1__SeriesChunk *chunk = &timeline->readings;

    if (!(series->process ? tasks_wants_timeline(series->process)
                          : series->recorder->options->timeline))
        return;

    size_t index = timeline_add_entry(timeline, TIMELINE_READING, part.start_ns, part.end_ns);
    chunk->series[index] = series->total->series;
    chunk->span_ns[index] = part.end_ns - part.start_ns;
    chunk->values[index] = value;
}

static bool add_rows(struct series *series, uint64_t start_ns)
{
    struct recorder *recorder = series->recorder;

    if (ledger_count(&recorder->ledger, LEDGER_SERIES) >= SERIES_MAX) {
        recorder_note(recorder, series->source->name,
                      "Only the first %d series of counter values on a node are kept", SERIES_MAX);
        return false;
    }

    Perfd__V1__Series *row = ledger_add(&recorder->ledger, LEDGER_SERIES);
    row->site = series->site;
    row->kind = series->kind == SERIES_LEVEL ? PERFD__V1__SERIES__KIND__LEVEL
                                             : PERFD__V1__SERIES__KIND__AMOUNT;
    row->process = series->process ? series->process->row->id : 0;
    row->thread = series->thread;
    ledger_set_text(row, &row->source, series->source->name);
    series->total = ledger_add(&recorder->ledger, LEDGER_SERIES_TOTALS);
    series->total->series = row->id;
    series->total->start_ns = start_ns;
    return true;
}

/* `is_reading` is false for a level that only holds. */
static void put(struct series *series, struct recorded part, double value, bool is_reading)
{
    if (!series->total && !add_rows(series, part.start_ns)) {
        series->source->lost += is_reading;
        ledger_touch(series->source);
        return;
    }

    Perfd__V1__SeriesTotal *total = series->total;
    if (series->kind == SERIES_LEVEL) {
        bool is_first = !total->count && !total->covered_ns;

        total->min = is_first ? value : MIN(total->min, value);
        total->max = is_first ? value : MAX(total->max, value);
        total->sum += value * (double)part.length_ns / (double)NS_PER_S;
    } else {
        total->sum += value;
    }
    total->count += is_reading;
    total->covered_ns += part.length_ns;
    total->end_ns = part.end_ns;
    total->estimated |= series->estimated;
    ledger_touch(total);
    series->source->kept += is_reading;
    ledger_touch(series->source);
    add_entry(series, part, value);
}

void series_hold(struct series *series, uint64_t time_ns)
{
    if (series->kind != SERIES_LEVEL || time_ns <= series->time_ns)
        return;

    struct recorded part = find_recorded(pauses_of(series), series->time_ns, time_ns);
    if (series->has_value && part.length_ns)
        put(series, part, series->value, false);
    series->time_ns = time_ns;
}

void series_set(struct series *series, uint64_t time_ns, double level)
{
    if (!isfinite(level))
        return;
    series_hold(series, time_ns);
    series->has_value = true;
    series->value = level;
    if (!pause_spans_cover(pauses_of(series), series->time_ns))
        put(series, (struct recorded){series->time_ns, series->time_ns, 0}, level, true);
}

void series_add(struct series *series, uint64_t time_ns, double amount)
{
    if (!isfinite(amount))
        return;

    const pause_span_list *pauses = pauses_of(series);
    uint64_t span_ns = subtract_capped(time_ns, series->time_ns);
    struct recorded part = find_recorded(pauses, series->time_ns, series->time_ns + span_ns);
    uint64_t paused_ns = span_ns - part.length_ns;

    series->time_ns += span_ns;
    if (span_ns ? part.length_ns <= MIN(paused_ns, EDGE_NS)
                : pause_spans_cover(pauses, series->time_ns))
        return;
    /* How an amount divides between a pause and the time around it is not known. */
    if (paused_ns > EDGE_NS && amount != 0) {
        amount *= (double)part.length_ns / (double)span_ns;
        series->estimated = true;
    }
    put(series, part, amount, true);
}

void series_put_span(struct series *series, uint64_t start_ns, uint64_t end_ns, double value)
{
    if (!isfinite(value) || end_ns <= start_ns)
        return;
    series->time_ns = MAX(series->time_ns, start_ns);
    if (series->kind == SERIES_AMOUNT)
        return series_add(series, end_ns, value);
    if (end_ns <= series->time_ns)
        return;

    struct recorded part = find_recorded(pauses_of(series), series->time_ns, end_ns);
    if (part.length_ns)
        put(series, part, value, true);
    series->time_ns = end_ns;
}

void series_advance(struct series *series, uint64_t time_ns, double running_total)
{
    if (!isfinite(running_total))
        return;
    if (series->has_value && running_total >= series->value)
        series_add(series, time_ns, running_total - series->value);
    else
        series->time_ns = MAX(series->time_ns, time_ns);
    series->has_value = true;
    series->value = running_total;
}
