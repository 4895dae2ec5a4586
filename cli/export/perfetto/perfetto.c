/* Perfetto's own trace format: turns each entry of the timeline into packets as it is read. */
#include <errno.h>
#include <math.h>

#include "cli/export/export.h"
#include "cli/export/perfetto/counters.h"
#include "cli/export/perfetto/messages.h"
#include "cli/profile/spells.h"
#include "cli/render/words.h"
#include "cli/views/notes.h"

/* A browser gives Perfetto's page about 2 GB, and a trace takes more there than on disk. */
#define LARGE_TRACE_BYTES (512 * MIB)

struct trace {
    struct export *export;
    const struct profile *profile;
    struct window window;
    struct packets packets;
    struct tracks tracks;
    struct messages messages;
    struct counters counters;
    uint64_t launch_count;
    uint64_t call_count;
};

static const char *category_of(const struct name *name)
{
    static const char *const categories[] = {
        [PERFD__V1__SITE__KIND__FUNCTION] = "function",
        [PERFD__V1__SITE__KIND__REGION] = "region",
        [PERFD__V1__SITE__KIND__MPI] = "mpi",
        [PERFD__V1__SITE__KIND__OPENMP] = "openmp",
        [PERFD__V1__SITE__KIND__IO] = "io",
    };

    return ((size_t)name->kind < LENGTH(categories) ? categories[name->kind] : NULL) ?: "other";
}

static struct wire *open_on_thread(struct trace *trace, uint32_t thread, uint64_t time_ns,
                                   enum track_event_type type)
{
    uint64_t track = tracks_thread(&trace->tracks, thread).uuid;

    return packet_open_event(&trace->packets, time_ns, track, type);
}

static void enter(void *context, const struct timeline_call *call)
{
    struct trace *trace = context;
    const struct name *name = profile_path_name(trace->profile, call->path);

    open_on_thread(trace, call->thread, call->span.start_ns, TYPE_SLICE_BEGIN);
    packet_name(&trace->packets, category_of(name), name->text);
    if (call->entry != EDGE_SEEN)
        packet_add_text(&trace->packets, "start", "unseen");
    packet_close(&trace->packets);
    trace->call_count++;
}

static void leave(void *context, const struct timeline_call *call)
{
    struct trace *trace = context;

    messages_leave(&trace->messages, call);
    open_on_thread(trace, call->thread, call->span.end_ns, TYPE_SLICE_END);
    if (call->exit != EDGE_SEEN)
        packet_add_text(&trace->packets, "end", call->exit == EDGE_OPEN ? "never" : "unseen");
    packet_close(&trace->packets);
}

static void write_instant(struct trace *trace, const struct timeline_record *record)
{
    struct packets *packets = &trace->packets;
    const uint64_t *values = record->values;

    open_on_thread(trace, record->thread, record->time_ns, TYPE_INSTANT);
    if (record->kind == PERFD__V1__EVENT_CHUNK__RECORD__COLLECTIVE) {
        packet_name(packets, "message", values[COLLECTIVE_COMMUNICATOR] ? "collective" : "access");
        packet_add_stored(packets, "root", values[COLLECTIVE_ROOT]);
        packet_add_number(packets, "sent_bytes", values[COLLECTIVE_SENT]);
        packet_add_number(packets, "received_bytes", values[COLLECTIVE_RECEIVED]);
    } else if (record->kind == PERFD__V1__EVENT_CHUNK__RECORD__POLLS) {
        packet_name(packets, "polls", profile_path_name(trace->profile, (uint32_t)values[0])->text);
        packet_add_number(packets, "calls", values[1]);
        packet_add_number(packets, "since_first_ns", values[2]);
        packet_add_number(packets, "inside_ns", values[3]);
    } else {
        packet_name(packets, "gap", "(events lost)");
        packet_add_number(packets, "events", values[0]);
    }
    packet_close(packets);
}

static void take_record(void *context, const struct timeline_record *record)
{
    struct trace *trace = context;

    switch (record->kind) {
    case PERFD__V1__EVENT_CHUNK__RECORD__SEND:
    case PERFD__V1__EVENT_CHUNK__RECORD__RECEIVE:
    case PERFD__V1__EVENT_CHUNK__RECORD__NUMBER:
        messages_take(&trace->messages, record);
        break;
    case PERFD__V1__EVENT_CHUNK__RECORD__COUNTER_SET:
    case PERFD__V1__EVENT_CHUNK__RECORD__COUNTER_ADD:
        counters_take_record(&trace->counters, record);
        break;
    case PERFD__V1__EVENT_CHUNK__RECORD__COLLECTIVE:
    case PERFD__V1__EVENT_CHUNK__RECORD__POLLS:
    case PERFD__V1__EVENT_CHUNK__RECORD__GAP:
        write_instant(trace, record);
        break;
    default:
        break;
    }
}

static bool is_of_launcher(const struct trace *trace, uint32_t thread)
{
    return profile_is_launcher(trace->profile, profile_process_of(trace->profile, thread));
}

static void take_sample(void *context, const struct timeline_sample *entry)
{
    struct trace *trace = context;
    const struct sample *sample = &entry->sample;

    if (!sample->samples || is_of_launcher(trace, sample->origin.thread))
        return;

    struct task_track thread = tracks_thread(&trace->tracks, sample->origin.thread);
    struct wire *wire = packet_open(&trace->packets, entry->time_ns, PACKET_PERF_SAMPLE);
    wire_number(wire, PERF_SAMPLE_PID, thread.pid);
    wire_number(wire, PERF_SAMPLE_TID, thread.tid);
    wire_number(wire, PERF_SAMPLE_CALLSTACK_IID,
                packet_intern_stack(&trace->packets, trace->profile, sample->inner.stack));
    packet_close(&trace->packets);
}

static void take_reading(void *context, const struct timeline_reading *reading)
{
    struct trace *trace = context;

    counters_take_reading(&trace->counters, reading);
}

/* Closes the packet that begins a slice, and ends the slice. */
static void end_slice(struct trace *trace, uint64_t track, uint64_t end_ns)
{
    packet_close(&trace->packets);
    packet_open_event(&trace->packets, end_ns, track, TYPE_SLICE_END);
    packet_close(&trace->packets);
}

static void add_thief(struct trace *trace, const struct thief *thief)
{
    const struct profile *profile = trace->profile;
    char *program = thief->process == PROFILE_NONE
                        ? NULL
                        : process_program(&profile->processes.items[thief->process]);

    packet_add_text(&trace->packets, "taken_by", program ?: thief->command);
    free(program);
}

static void take_spell(void *context, const struct timeline_spell *entry)
{
    static const char *const states[] = {
        [SPELL_RUNNING] = "running", [SPELL_RUNNABLE] = "runnable", [SPELL_BLOCKED] = "blocked"};
    struct trace *trace = context;
    const struct spell *spell = &entry->spell;
    struct span span = window_clip(&trace->window, entry->span);

    if (!spell->time_ns || is_of_launcher(trace, spell->origin.thread))
        return;

    uint64_t track = tracks_take_lane(
        &trace->tracks, (struct row_key){ROW_SCHEDULER, .owner = spell->origin.thread}, span);
    packet_open_event(&trace->packets, span.start_ns, track, TYPE_SLICE_BEGIN);
    packet_name(&trace->packets, "sched", states[spell->state]);
    if (spell->state == SPELL_RUNNING)
        packet_add_number(&trace->packets, "cpu", spell->subject);
    else if (spell_is_stolen(spell))
        add_thief(trace, &trace->profile->thieves.items[spell->subject]);
    end_slice(trace, track, span.end_ns);
}

/* Returns the id of the flow that starts there, or 0. */
static uint64_t write_launch(struct trace *trace, const struct timeline_gpu_work *entry)
{
    const struct gpu_work *work = &trace->profile->gpu_rows.items[entry->row];

    if (!entry->has_launch || !window_contains(&trace->window, entry->launched_ns))
        return 0;
    wire_fixed64(open_on_thread(trace, work->origin.thread, entry->launched_ns, TYPE_INSTANT),
                 TRACK_EVENT_FLOW_IDS, ++trace->launch_count);
    packet_name(&trace->packets, "launch", "launch");
    packet_close(&trace->packets);
    return trace->launch_count;
}

static void add_shape(struct packets *packets, const Perfd__V1__GpuShape *shape)
{
    char text[sizeof("4294967295x4294967295x4294967295")];

    snprintf(text, sizeof(text), "%ux%ux%u", shape->grid_x, shape->grid_y, shape->grid_z);
    packet_add_text(packets, "grid", text);
    snprintf(text, sizeof(text), "%ux%ux%u", shape->block_x, shape->block_y, shape->block_z);
    packet_add_text(packets, "block", text);
    packet_add_number(packets, "registers", shape->registers);
    packet_add_number(packets, "shared_bytes", shape->shared_bytes);
}

static void take_gpu_work(void *context, const struct timeline_gpu_work *entry)
{
    /* Idle time is what lies between the slices. */
    static const char *const categories[] = {
        [GPU_WORK_KERNEL] = "gpu_kernel",     [GPU_WORK_COMMUNICATION] = "gpu_communication",
        [GPU_WORK_COPY] = "gpu_copy",         [GPU_WORK_SET] = "gpu_set",
        [GPU_WORK_CALL] = "gpu_call",         [GPU_WORK_SYNC] = "gpu_sync",
        [GPU_WORK_OVERHEAD] = "gpu_overhead",
    };
    struct trace *trace = context;
    const struct profile *profile = trace->profile;
    const struct gpu_work *work = &profile->gpu_rows.items[entry->row];
    struct span span = window_clip(&trace->window, entry->span);
    struct row_key row = {ROW_GPU_CALLS, .owner = work->origin.thread};

    if (!categories[work->kind] || entry->is_taken_back)
        return;
    if (work->kind < GPU_WORK_CALL)
        row = (struct row_key){ROW_GPU_STREAM, profile->threads.items[work->origin.thread].process,
                               work->device, entry->stream};

    uint64_t flow = write_launch(trace, entry);
    uint64_t track = tracks_take_lane(&trace->tracks, row, span);
    struct wire *wire = packet_open_event(&trace->packets, span.start_ns, track, TYPE_SLICE_BEGIN);
    packet_name(&trace->packets, categories[work->kind], profile->names.items[work->name].text);
    if (flow)
        wire_fixed64(wire, TRACK_EVENT_TERMINATING_FLOW_IDS, flow);
    if (span.start_ns > entry->span.start_ns)
        packet_add_text(&trace->packets, "start", "unseen");
    if (span.end_ns < entry->span.end_ns)
        packet_add_text(&trace->packets, "end", "unseen");
    if (entry->bytes)
        packet_add_number(&trace->packets, "bytes", entry->bytes);
    if (entry->shape != PROFILE_NONE)
        add_shape(&trace->packets, &profile->gpu_shapes.items[entry->shape]);
    end_slice(trace, track, span.end_ns);
}

static void end_file(void *context, uint32_t file UNUSED)
{
    struct trace *trace = context;

    messages_flush(&trace->messages);
}

static bool go_on(void *context, double done)
{
    struct trace *trace = context;

    progress_update(&trace->export->progress, done);
    return !trace->packets.failure;
}

static void write_marks(struct trace *trace, const struct timeline_selection *selection)
{
    array_for_each(mark, &trace->profile->marks) {
        if (!window_contains(&trace->window, mark->time_ns) ||
            !timeline_selects(selection, profile_process_of(trace->profile, mark->origin.thread)))
            continue;
        open_on_thread(trace, mark->origin.thread, mark->time_ns, TYPE_INSTANT);
        packet_name(&trace->packets, "mark", mark->text);
        packet_close(&trace->packets);
    }
}

static void write_trace(struct trace *trace, FILE *stream)
{
    const struct timeline_selection selection = {trace->window, &trace->export->query->ranks};
    const struct timeline_visitor visitor = {
        .enter = enter,
        .leave = leave,
        .take_record = take_record,
        .take_sample = take_sample,
        .take_reading = take_reading,
        .take_spell = take_spell,
        .take_gpu_work = take_gpu_work,
        .end_file = end_file,
        .go_on = go_on,
        .context = trace,
    };

    packets_init(&trace->packets, stream);
    tracks_init(&trace->tracks, trace->profile, &trace->packets);
    trace->messages =
        (struct messages){&trace->tracks, .has_flows = !profile_is_injected(trace->profile)};
    trace->counters = (struct counters){&trace->tracks, .window = trace->window};
    timeline_read(trace->export->profile, &selection, &visitor);
    write_marks(trace, &selection);
    counters_finish(&trace->counters);
    tracks_finish(&trace->tracks);
    packets_finish(&trace->packets);
}

static void tell(const struct trace *trace)
{
    text_list *notes = &trace->export->notes;
    double coverage = profile_timeline_coverage(trace->profile);

    if (coverage < 1)
        notes_add(notes, "The timeline has %s of the run's events; `perfd report` says why.",
                  words_percent(floor(coverage * 1000) / 1000).text);
    if (!trace->messages.has_flows)
        notes_add(notes, "Messages have no arrows: perfd was injected into the running job, so its "
                         "ranks number them differently.");
    if (trace->packets.written_bytes > LARGE_TRACE_BYTES)
        notes_add(notes, "A browser may not have the memory for this trace; export a part with "
                         "--rank, --since and --until.");
    notes_add(notes, "Wrote %s, with %s call%s in %s. Open it at https://ui.perfetto.dev.",
              export_spell_path(trace->export->path), words_count(trace->call_count).text,
              words_plural(trace->call_count), words_bytes(trace->packets.written_bytes).text);
}

static int write_perfetto(struct export *export, struct error *error)
{
    struct trace trace = {export, export->profile, .window = export->query->window};
    FILE *stream = export_open(export->path, error);

    if (!stream)
        return -EIO;
    write_trace(&trace, stream);
    errno = trace.packets.failure;

    int result = export_close(stream, export->path, error);
    if (result == 0)
        tell(&trace);
    return result;
}

const struct exporter perfetto_exporter = {
    .name = "perfetto",
    .description = "the timeline as Perfetto's protobuf, for ui.perfetto.dev",
    .shape = EXPORT_BINARY_FILE,
    .options = SELECT_RANK | SELECT_WINDOW,
    .source = "mpi",
    .is_timeline = true,
    .write = write_perfetto,
};
