/* Takes the timeline's chunks apart, one frame at a time. */
#include "cli/profile/timeline.h"

#include <string.h>

#include "cli/profile/gpu.h"
#include "cli/profile/link.h"
#include "cli/profile/series.h"
#include "cli/profile/spells.h"
#include "cli/profile/track.h"
#include "shared/util/memory.h"

/* Events keep coming back to a few paths, so the latest answers of the file's map are kept. */
#define RECENT_COUNT 512

struct recent_path {
    uint32_t id;
    struct linked_path linked;
};

struct reading {
    struct profile *profile;
    const struct timeline_selection *selection;
    const struct timeline_visitor *visitor;
    bool has_stopped;
    double done_bytes;
    double all_bytes;

    struct file *file;
    struct tracking tracking;
    ARRAY(struct track) tracks;
    struct map track_indexes; /* From a thread to an index plus 1. */
    struct recent_path recent_paths[RECENT_COUNT];
};

static bool selects_thread(const struct reading *reading, uint32_t thread)
{
    return timeline_selects(reading->selection, profile_process_of(reading->profile, thread));
}

static bool selects_span(const struct reading *reading, struct span span)
{
    const struct window *window = &reading->selection->window;

    return window_contains(window, span.start_ns) || span_length_ns(window_clip(window, span));
}

static struct linked_path find_path(struct reading *reading, uint32_t id)
{
    struct recent_path *recent = &reading->recent_paths[id % RECENT_COUNT];

    if (recent->id != id)
        *recent = (struct recent_path){id, link_path(reading->profile, reading->file, id)};
    return recent->linked;
}

static struct track *find_track(struct reading *reading, uint32_t thread)
{
    union map_value *index = map_put(&reading->track_indexes, &thread, sizeof(thread));

    if (!index->number) {
        *array_push(&reading->tracks) = (struct track){.thread = thread};
        index->number = reading->tracks.count;
    }
    return &reading->tracks.items[index->number - 1];
}

static void tell_record(struct reading *reading, const struct track *track,
                        struct timeline_record *record)
{
    struct profile *profile = reading->profile;
    uint64_t *values = record->values;

    if (record->kind == PERFD__V1__EVENT_CHUNK__RECORD__POLLS)
        values[0] = find_path(reading, (uint32_t)values[0]).node;
    else if (record->kind == PERFD__V1__EVENT_CHUNK__RECORD__COUNTER_SET ||
             record->kind == PERFD__V1__EVENT_CHUNK__RECORD__COUNTER_ADD)
        values[0] = link_name(profile, reading->file, (uint32_t)values[0]);
    record->thread = track->thread;
    record->time_ns = track->time_ns;
    record->path =
        track->is_known ? track_path(track) : tree_child(&profile->paths, 0, NAME_UNKNOWN);
    reading->visitor->take_record(reading->visitor->context, record);
}

static void read_record(struct reading *reading, const struct track *track, uint32_t code,
                        const uint64_t *stored, struct event_serials *serials)
{
    struct timeline_record record = {.kind = (Perfd__V1__EventChunk__Record)event_code_record(code),
                                     .count = event_code_value_count(code)};

    for (uint32_t i = 0; i < record.count; i++)
        record.values[i] = stored[i];
    event_decode_serials(serials, record.kind, record.values);
    if (track->is_inside)
        tell_record(reading, track, &record);
}

static void read_events(struct reading *reading, const Perfd__V1__EventChunk *chunk)
{
    uint32_t thread = link_thread(reading->profile, reading->file, chunk->thread);
    struct event_serials serials = {0};
    uint64_t monotonic_ns = chunk->start_ns;
    size_t used = 0;

    if (!selects_thread(reading, thread))
        return;

    struct track *track = find_track(reading, thread);
    for (size_t i = 0; i < MIN(chunk->n_codes, chunk->n_delta_ns); i++) {
        uint32_t code = chunk->codes[i];
        enum event_type type = event_code_type(code);

        monotonic_ns = add_capped(monotonic_ns, chunk->delta_ns[i]);
        track_advance(track, &reading->tracking, file_time_ns(reading->file, monotonic_ns));
        if (type != EVENT_RECORD) {
            struct linked_path path = find_path(reading, event_code_path(code));

            if (type == EVENT_RESTATE || !path.hidden)
                track_move(track, &reading->tracking, type, path.node);
            continue;
        }

        size_t count = event_code_value_count(code);
        if (event_code_record(code) == PERFD__V1__EVENT_CHUNK__RECORD__GAP)
            track_lose(track, &reading->tracking);
        if (reading->visitor->take_record && count > 0 && used + count <= chunk->n_values)
            read_record(reading, track, code, chunk->values + used, &serials);
        used += count;
    }
}

static void read_samples(struct reading *reading, const Perfd__V1__SampleChunk *chunk)
{
    struct profile *profile = reading->profile;
    size_t count = MIN(MIN(chunk->n_delta_ns, chunk->n_threads), chunk->n_paths);
    uint64_t monotonic_ns = chunk->start_ns;

    count = MIN(MIN(count, chunk->n_stacks), MIN(chunk->n_samples, chunk->n_cpu_ns));
    for (size_t i = 0; i < count; i++) {
        monotonic_ns += (uint64_t)chunk->delta_ns[i];

        uint64_t time_ns = file_time_ns(reading->file, monotonic_ns);
        uint32_t thread = link_thread(profile, reading->file, chunk->threads[i]);
        if (!window_contains(&reading->selection->window, time_ns) ||
            !selects_thread(reading, thread))
            continue;

        struct origin origin = {thread, find_path(reading, chunk->paths[i]).node, 0};
        struct linked_stack stack = link_stack(profile, reading->file, chunk->stacks[i]);
        struct timeline_sample sample = {
            {origin, stack.node, stack.location, chunk->samples[i], chunk->cpu_ns[i], stack.inner},
            time_ns};
        reading->visitor->take_sample(reading->visitor->context, &sample);
    }
}

static void pass_reading(void *context, const struct timeline_reading *entry)
{
    const struct reading *reading = context;
    const struct profile *profile = reading->profile;
    uint32_t process = profile->series.items[entry->series].process;

    if (selects_span(reading, entry->span) &&
        (process == PROFILE_NONE ||
         timeline_selects(reading->selection, &profile->processes.items[process])))
        reading->visitor->take_reading(reading->visitor->context, entry);
}

static void pass_spell(void *context, const struct timeline_spell *entry)
{
    const struct reading *reading = context;

    if (selects_span(reading, entry->span) && selects_thread(reading, entry->spell.origin.thread))
        reading->visitor->take_spell(reading->visitor->context, entry);
}

static void pass_gpu_work(void *context, const struct timeline_gpu_work *entry)
{
    const struct reading *reading = context;

    if (selects_span(reading, entry->span) &&
        selects_thread(reading, reading->profile->gpu_rows.items[entry->row].origin.thread))
        reading->visitor->take_gpu_work(reading->visitor->context, entry);
}

static void read_frame(void *context, const struct store_frame *frame)
{
    struct reading *reading = context;
    struct profile *profile = reading->profile;
    const struct timeline_visitor *visitor = reading->visitor;
    const Perfd__V1__Recording *message = frame->message;
    bool wants_events =
        visitor->enter || visitor->leave || visitor->spend || visitor->miss || visitor->take_record;

    if (reading->has_stopped)
        return;
    if (frame->after_loss) {
        array_for_each(track, &reading->tracks)
            track_lose(track, &reading->tracking);
    }
    for (size_t i = 0; wants_events && i < message->n_event_chunks; i++)
        read_events(reading, message->event_chunks[i]);
    for (size_t i = 0; visitor->take_sample && i < message->n_sample_chunks; i++)
        read_samples(reading, message->sample_chunks[i]);
    for (size_t i = 0; visitor->take_reading && i < message->n_series_chunks; i++)
        series_read(reading->file, message->series_chunks[i], pass_reading, reading);
    for (size_t i = 0; visitor->take_spell && i < message->n_sched_chunks; i++)
        spells_read(profile, reading->file, message->sched_chunks[i], pass_spell, reading);
    for (size_t i = 0; visitor->take_gpu_work && i < message->n_gpu_chunks; i++)
        gpu_read(reading->file, message->gpu_chunks[i], pass_gpu_work, reading);
    reading->done_bytes += frame->header->payload_size;
    reading->has_stopped =
        visitor->go_on &&
        !visitor->go_on(visitor->context, MIN(reading->done_bytes / reading->all_bytes, 1));
}

static void read_file(struct reading *reading, struct file *file)
{
    struct store_reader *reader = NULL;
    struct error error;

    if (store_reader_open(file->path, &reader, &error) < 0) {
        file->state = FILE_UNREADABLE;
        file->failure = text_pool_keep(&reading->profile->texts, error.text);
        return;
    }
    reading->file = file;
    reading->tracking.cut = file_timeline_cut(file);
    memset(reading->recent_paths, 0, sizeof(reading->recent_paths));
    store_read_timeline(reader, read_frame, reading);
    array_for_each(track, &reading->tracks)
        track_finish(track, &reading->tracking);
    array_finish(&reading->tracks);
    map_finish(&reading->track_indexes);
    file->health.lost_frames =
        MAX(file->health.lost_frames, store_reader_health(reader).lost_frames);
    store_reader_close(reader);
}

void timeline_read(struct profile *profile, const struct timeline_selection *selection,
                   const struct timeline_visitor *visitor)
{
    struct reading reading = {profile, selection, visitor, .all_bytes = 1,
                              .tracking = {profile, visitor, .window = selection->window}};
    bool *is_wanted = memory_new(profile->files.count, sizeof(*is_wanted));
    double read_bytes = 0;

    for (size_t i = 0; i < profile->files.count; i++)
        is_wanted[i] = timeline_selects(selection, &(struct process){.rank = -1});
    array_for_each(process, &profile->processes)
        is_wanted[process->file] |= timeline_selects(selection, process);
    for (size_t i = 0; i < profile->files.count; i++)
        reading.all_bytes += is_wanted[i] ? (double)profile->files.items[i].health.size_bytes : 0;
    for (uint32_t i = 0; i < profile->files.count && !reading.has_stopped; i++) {
        if (!is_wanted[i])
            continue;
        read_file(&reading, &profile->files.items[i]);
        reading.done_bytes = read_bytes += (double)profile->files.items[i].health.size_bytes;
        if (visitor->end_file)
            visitor->end_file(visitor->context, i);
    }
    free(is_wanted);
}
