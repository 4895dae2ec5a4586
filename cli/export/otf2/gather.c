/* Reads the selected timeline into the locations' queues, and has them written file by file. */
#include "cli/export/otf2/mpi.h"

struct gathering {
    struct trace *trace;
    uint32_t thread; /* The last one to have an event, and its location. */
    struct trace_location *location;
    ARRAY(uint32_t) series_metrics; /* By series: an instance plus 1. */
    double read_share;
    double written_share;
};

static void put(struct trace *trace, uint32_t location, const struct spool_entry *entry)
{
    spool_put(&trace->spool, &trace->locations.items[location]->queue, entry);
}

static struct trace_location *locate(struct gathering *gathering, uint32_t thread)
{
    if (!gathering->location || gathering->thread != thread) {
        uint32_t index = trace_thread_location(gathering->trace, thread);

        gathering->thread = thread;
        gathering->location = gathering->trace->locations.items[index];
    }
    return gathering->location;
}

static void put_call(struct gathering *gathering, const struct timeline_call *call, uint32_t kind,
                     uint64_t time_ns)
{
    struct trace *trace = gathering->trace;
    uint32_t region = trace_call_region(trace, trace->profile->paths.nodes.items[call->path].name);

    spool_put(&trace->spool, &locate(gathering, call->thread)->queue,
              &(struct spool_entry){time_ns, kind, 1, {region}});
}

static void enter(void *context, const struct timeline_call *call)
{
    put_call(context, call, ENTRY_ENTER, call->span.start_ns);
}

static void leave(void *context, const struct timeline_call *call)
{
    put_call(context, call, ENTRY_LEAVE, call->span.end_ns);
}

static uint32_t counter_metric(struct trace *trace, uint32_t name, bool is_added)
{
    return trace_metric_class(trace,
                              (struct trace_metric){.name = name,
                                                    .unit = trace->profile->names.items[name].unit,
                                                    .mode = is_added ? OTF2_METRIC_ACCUMULATED_START
                                                                     : OTF2_METRIC_ABSOLUTE_POINT,
                                                    .type = OTF2_METRIC_TYPE_USER});
}

static void take_record(void *context, const struct timeline_record *record)
{
    struct gathering *gathering = context;
    struct trace *trace = gathering->trace;
    struct trace_location *location = locate(gathering, record->thread);
    struct spool_entry entry = {record->time_ns, ENTRY_RECORD + record->kind, record->count, {0}};

    for (uint32_t i = 0; i < record->count; i++)
        entry.values[i] = record->values[i];
    if (record->kind == RECORD(COUNTER_SET) || record->kind == RECORD(COUNTER_ADD)) {
        entry.kind = ENTRY_METRIC;
        entry.values[0] =
            counter_metric(trace, (uint32_t)record->values[0], record->kind == RECORD(COUNTER_ADD));
    } else if (record->kind != RECORD(POLLS)) {
        if (!profile_path_is_mpi(trace->profile, record->path))
            return;
        mpi_follow_tickets(&location->open_tickets, record);
    }
    spool_put(&trace->spool, &location->queue, &entry);
}

/* Launchers and wrappers have a place in the trace only if they make measured calls. */
static bool shows_process(const struct trace *trace, uint32_t index)
{
    const struct process *process = &trace->profile->processes.items[index];

    return timeline_selects(&trace->selection, process) &&
           (trace_rank(trace, index) != PROFILE_NONE || index == trace->profile->main_process ||
            !(process->wrapper || profile_is_launcher(trace->profile, process)));
}

/* A location needs a process, so a node's series go with its first one. May return PROFILE_NONE. */
static uint32_t find_recorder(const struct trace *trace, const struct series *series)
{
    const struct profile *profile = trace->profile;

    if (series->process != PROFILE_NONE)
        return shows_process(trace, series->process) ? series->process : PROFILE_NONE;
    for (uint32_t i = 0; i < profile->processes.count; i++) {
        if (profile->processes.items[i].file == series->file && shows_process(trace, i))
            return i;
    }
    return PROFILE_NONE;
}

/* Returns a new instance, or PROFILE_NONE if the series is left out. */
static uint32_t add_series(struct trace *trace, const struct series *series)
{
    uint32_t process = find_recorder(trace, series);
    struct trace_metric metric = {
        .name = series->name,
        .unit = trace->profile->names.items[series->name].unit,
        .mode = series->is_level ? OTF2_METRIC_ABSOLUTE_NEXT : OTF2_METRIC_ACCUMULATED_START,
        .type = OTF2_METRIC_TYPE_OTHER,
        .is_series = true,
        .scope_kind = OTF2_SCOPE_LOCATION_GROUP,
    };

    if (process == PROFILE_NONE)
        return PROFILE_NONE;
    metric.class = trace_metric_class(trace, metric);
    metric.is_instance = true;
    metric.scope = trace_group(trace, process, PROFILE_NONE);
    metric.recorder =
        trace_location(trace, (struct location_key){LOCATION_METRICS, metric.scope, 0, 0});
    if (series->thread != PROFILE_NONE) {
        metric.scope_kind = OTF2_SCOPE_LOCATION;
        metric.scope = trace_thread_location(trace, series->thread);
    } else if (series->process == PROFILE_NONE) {
        metric.scope_kind = OTF2_SCOPE_SYSTEM_TREE_NODE;
        metric.scope = trace->profile->files.items[series->file].host;
    }
    array_append(&trace->metrics, metric);
    return (uint32_t)trace->metrics.count - 1;
}

static void put_value(struct trace *trace, uint32_t metric, uint64_t time_ns, double value)
{
    OTF2_MetricValue bits = {.floating_point = value};

    put(trace, trace->metrics.items[metric].recorder,
        &(struct spool_entry){time_ns, ENTRY_METRIC, 2, {metric, bits.unsigned_int}});
}

static void take_reading(void *context, const struct timeline_reading *reading)
{
    struct gathering *gathering = context;
    struct trace *trace = gathering->trace;
    const struct series *series = &trace->profile->series.items[reading->series];
    struct span inside = window_clip(&trace->selection.window, reading->span);
    uint64_t length_ns = span_length_ns(reading->span);
    uint32_t *known = array_at(&gathering->series_metrics, reading->series);
    bool is_first = !*known;

    if (is_first) {
        uint32_t added = add_series(trace, series);

        *known = added == PROFILE_NONE ? PROFILE_NONE : added + 1;
    }
    if (*known == PROFILE_NONE)
        return;

    uint32_t metric = *known - 1;
    if (series->is_level) {
        if (is_first || length_ns == 0)
            put_value(trace, metric, inside.start_ns, reading->value);
        return;
    }
    if (is_first)
        put_value(trace, metric, inside.start_ns, 0);
    put_value(trace, metric, inside.end_ns,
              reading->value *
                  (length_ns ? (double)span_length_ns(inside) / (double)length_ns : 1));
}

static void take_gpu_work(void *context, const struct timeline_gpu_work *entry)
{
    struct trace *trace = ((struct gathering *)context)->trace;
    const struct gpu_work *work = &trace->profile->gpu_rows.items[entry->row];
    uint32_t process = trace->profile->threads.items[work->origin.thread].process;
    struct span span = window_clip(&trace->selection.window, entry->span);
    struct location_key key = {LOCATION_STREAM, .subject = entry->stream};

    if (work->kind == GPU_WORK_CALL)
        key = (struct location_key){LOCATION_GPU_CALLS, .subject = work->origin.thread};
    else if (work->kind > GPU_WORK_SET)
        return;
    key.group = trace_group(trace, process, work->device);
    put(trace, trace_location(trace, key),
        &(struct spool_entry){span.start_ns,
                              ENTRY_SPAN,
                              3,
                              {trace_gpu_region(trace, work), span_length_ns(span), entry->bytes}});
}

static void show_progress(const struct gathering *gathering, double written_share)
{
    double done = (gathering->read_share + written_share) / 2;

    progress_update(&gathering->trace->export->progress,
                    TRACE_SURVEY_SHARE + (1 - TRACE_SURVEY_SHARE) * done);
}

static bool go_on(void *context, double done)
{
    struct gathering *gathering = context;

    gathering->read_share = done;
    show_progress(gathering, gathering->written_share);
    return trace_goes_on(gathering->trace);
}

/* Writing a location may add another, for what overlaps. */
static void end_file(void *context, uint32_t file UNUSED)
{
    struct gathering *gathering = context;
    struct trace *trace = gathering->trace;
    double share = gathering->read_share - gathering->written_share;
    double all_count = 0;
    double done_count = 0;

    array_for_each(location, &trace->locations)
        all_count += (double)(*location)->queue.count;
    for (uint32_t i = 0; i < trace->locations.count && trace_goes_on(trace); i++) {
        uint64_t count = trace->locations.items[i]->queue.count;

        if (count == 0)
            continue;
        trace_write_location(trace, i);
        done_count += (double)count;
        show_progress(gathering, gathering->written_share + share * MIN(done_count / all_count, 1));
    }
    gathering->written_share = gathering->read_share;
    spool_clear(&trace->spool);
}

void trace_gather(struct trace *trace)
{
    struct gathering gathering = {.trace = trace};
    struct timeline_visitor visitor = {
        .enter = enter,
        .leave = leave,
        .take_record = take_record,
        .take_reading = take_reading,
        .take_gpu_work = take_gpu_work,
        .end_file = end_file,
        .go_on = go_on,
        .context = &gathering,
    };

    timeline_read(trace->profile, &trace->selection, &visitor);
    array_finish(&gathering.series_metrics);
}
