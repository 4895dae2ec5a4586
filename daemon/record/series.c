/* Turns readings into the totals and the timeline of their series. */
#include "daemon/record/series.h"

#include <math.h>

#include "daemon/recorder.h"
#include "shared/util/number.h"

#define SERIES_MAX 262144
#define NODE_PAUSES_MAX 65536
#define CHUNK_ENTRIES_MAX 2048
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

/* Leaves in `spans` what also lies in `others`. Both are in order. */
static void intersect(pause_span_list *spans, const pause_span_list *others)
{
    pause_span_list both = {0};

    for (size_t i = 0, j = 0; i < spans->count && j < others->count;) {
        struct pause_span a = spans->items[i];
        struct pause_span b = others->items[j];
        struct pause_span common = {MAX(a.start_ns, b.start_ns), MIN(a.end_ns, b.end_ns)};

        if (common.start_ns < common.end_ns)
            array_append(&both, common);
        *(a.end_ns < b.end_ns ? &i : &j) += 1;
    }
    array_finish(spans);
    *spans = both;
}

/* Returns false if there is no process to tell. */
static bool find_common_pauses(const struct recorder *recorder, uint64_t since_ns,
                               pause_span_list *spans)
{
    bool has_agents = false;

    array_for_each(process, &recorder->processes)
        has_agents |= (*process)->segment != NULL;
    array_append(spans, ((struct pause_span){since_ns, UINT64_MAX}));
    for (size_t i = 0; i < recorder->processes.count && spans->count; i++) {
        const struct process *process = recorder->processes.items[i];
        pause_span_list own = {0};

        if (has_agents && !process->segment)
            continue;
        /* Before its start, a process is no reason to record. */
        array_append(&own, ((struct pause_span){0, process->row->start_ns}));
        array_for_each(span, &process->pauses.recent) {
            if (span->end_ns > since_ns)
                array_append(&own, *span);
        }
        /* Unless it has never paused: then nothing was asked to be left out. */
        if (own.count == 1)
            own.count = 0;
        intersect(spans, &own);
        array_finish(&own);
    }
    return recorder->processes.count > 0;
}

void series_follow_pauses(struct recorder *recorder)
{
    struct series_log *log = &recorder->series;
    pause_span_list *pauses = &log->pauses;
    uint64_t since_ns = log->followed_ns;
    pause_span_list spans = {0};

    if (since_ns == recorder->counter_time.ns)
        return;
    if (find_common_pauses(recorder, since_ns, &spans)) {
        log->followed_ns = recorder->counter_time.ns;
        while (pauses->count && pauses->items[pauses->count - 1].start_ns >= since_ns)
            pauses->count--;
        if (pauses->count)
            pauses->items[pauses->count - 1].end_ns =
                MIN(pauses->items[pauses->count - 1].end_ns, since_ns);
        array_for_each(span, &spans) {
            struct pause_span *last = pauses->count ? &pauses->items[pauses->count - 1] : NULL;

            if (last && last->end_ns >= span->start_ns)
                last->end_ns = span->end_ns;
            else if (pauses->count < NODE_PAUSES_MAX)
                array_append(pauses, *span);
        }
    }
    array_finish(&spans);
}

static const pause_span_list *pauses_of(const struct series *series)
{
    if (series->process)
        return &series->process->pauses.recent;
    series_follow_pauses(series->recorder);
    return &series->recorder->series.pauses;
}

/* Returns the index of the first pause that ends after this time. */
static size_t find_pause(const pause_span_list *pauses, uint64_t time_ns)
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

static bool is_paused(const pause_span_list *pauses, uint64_t time_ns)
{
    size_t index = find_pause(pauses, time_ns);

    return index < pauses->count && pauses->items[index].start_ns <= time_ns;
}

bool series_node_is_paused(struct recorder *recorder)
{
    series_follow_pauses(recorder);
    return is_paused(&recorder->series.pauses, recorder->counter_time.ns);
}

static struct recorded find_recorded(const pause_span_list *pauses, uint64_t start_ns,
                                     uint64_t end_ns)
{
    struct recorded part = {start_ns, end_ns, end_ns - start_ns};

    for (size_t i = find_pause(pauses, start_ns);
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

void series_flush(struct recorder *recorder)
{
    struct series_log *log = &recorder->series;
    Perfd__V1__SeriesChunk chunk = PERFD__V1__SERIES_CHUNK__INIT;

    if (!log->ids.count)
        return;
    chunk.start_ns = log->first_ns;
    chunk.n_delta_ns = chunk.n_series = chunk.n_span_ns = chunk.n_values = log->ids.count;
    chunk.delta_ns = log->delta_ns.items;
    chunk.series = log->ids.items;
    chunk.span_ns = log->span_ns.items;
    chunk.values = log->values.items;
    timeline_add_chunk(&recorder->timeline, FIELD_SERIES_CHUNKS, &chunk, log->extent.start_ns,
                       log->extent.end_ns);
    log->delta_ns.count = log->ids.count = log->span_ns.count = log->values.count = 0;
}

void series_log_finish(struct series_log *log)
{
    array_finish(&log->pauses);
    array_finish(&log->delta_ns);
    array_finish(&log->ids);
    array_finish(&log->span_ns);
    array_finish(&log->values);
}

static void log_entry(const struct series *series, struct recorded part, double value)
{
    struct series_log *log = &series->recorder->series;

    if (!(series->process ? tasks_wants_timeline(series->process)
                          : series->recorder->options->timeline))
        return;
    if (!log->ids.count) {
        log->first_ns = log->last_ns = part.end_ns;
        log->extent = (struct pause_span){part.start_ns, part.end_ns};
    }
    array_append(&log->delta_ns, (int64_t)(part.end_ns - log->last_ns));
    array_append(&log->ids, series->total->series);
    array_append(&log->span_ns, part.end_ns - part.start_ns);
    array_append(&log->values, value);
    log->last_ns = part.end_ns;
    log->extent.start_ns = MIN(log->extent.start_ns, part.start_ns);
    log->extent.end_ns = MAX(log->extent.end_ns, part.end_ns);
    if (log->ids.count == CHUNK_ENTRIES_MAX)
        series_flush(series->recorder);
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
    log_entry(series, part, value);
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
    if (!is_paused(pauses_of(series), series->time_ns))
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
    if (span_ns ? part.length_ns <= MIN(paused_ns, EDGE_NS) : is_paused(pauses, series->time_ns))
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
