/* Replays the timeline, one frame at a time. */
#include "cli/profile/replay.h"

#include <errno.h>
#include <string.h>

#include "cli/profile/gpu.h"
#include "cli/profile/link.h"
#include "cli/profile/measures.h"
#include "cli/profile/series.h"
#include "cli/profile/spells.h"
#include "shared/store/events.h"

struct open_call {
    uint32_t path;
    uint64_t entered_ns;
};

/* What is known of a thread, as of its last event. */
struct track {
    uint32_t thread;
    bool known; /* False before its first event, and after a gap. */
    uint64_t time_ns;
    uint32_t restated; /* The path around the calls below. */
    /* The calls that were seen to begin, each deeper than the last. */
    ARRAY(struct open_call) stack;
};

enum row_kind {
    ROW_CALL,
    ROW_SAMPLE,
    ROW_TRAFFIC,
    ROW_COUNTER,
    ROW_SERIES,
    ROW_SPELL,
    ROW_GPU,
    ROW_KINDS,
};

/* Events keep coming back to a few paths, so the latest answers of the maps are kept. */
#define RECENT_COUNT 512

struct recent_path {
    uint32_t id;
    struct linked_path linked;
};

struct replay {
    struct profile *profile;
    struct window window;
    enum replay_need need;
    struct file *file;
    struct span cut;
    ARRAY(struct track) tracks; /* By thread. */
    struct map rows[ROW_KINDS]; /* From a row's key to its index plus 1. */
    size_t row_count;
    struct recent_path recent_paths[RECENT_COUNT]; /* Of the file. */
    uint32_t recent_calls[RECENT_COUNT];           /* Indexes of rows. */
    double sample_count;                           /* In the window or not. */
};

static bool is_full(const struct replay *replay)
{
    return replay->row_count > REPLAY_ROWS_MAX;
}

/* Returns the index of the row with this key, which is the number of rows so far if it is new. */
static size_t find_row(struct replay *replay, enum row_kind kind, const void *key, size_t key_size)
{
    union map_value *index = map_put(&replay->rows[kind], key, key_size);

    if (!index->number) {
        index->number = replay->rows[kind].count;
        replay->row_count++;
    }
    return index->number - 1;
}

static struct origin origin_at(const struct replay *replay, uint32_t thread, uint32_t path,
                               uint64_t time_ns)
{
    const struct window *window = &replay->window;
    uint64_t interval =
        window->interval_ns ? (time_ns - window->since_ns) / window->interval_ns : 0;

    return (struct origin){thread, path, (uint32_t)interval};
}

static struct call *find_call(struct replay *replay, struct origin origin)
{
    struct measures *measures = &replay->profile->measures;
    uint32_t *index = &replay->recent_calls[origin.path % RECENT_COUNT];

    if (*index < measures->calls.count &&
        memcmp(&measures->calls.items[*index].origin, &origin, sizeof(origin)) == 0)
        return &measures->calls.items[*index];
    *index = (uint32_t)find_row(replay, ROW_CALL, &origin, sizeof(origin));

    struct call *call = array_at(&measures->calls, *index);
    call->origin = origin;
    call->timed = true;
    return call;
}

static uint32_t current_path(const struct track *track)
{
    return track->stack.count ? track->stack.items[track->stack.count - 1].path : track->restated;
}

/* Gives a span to the thread's path as its own time. add_up_totals passes it on to the callers. */
static void spend(struct replay *replay, const struct track *track, struct span span)
{
    const struct window *window = &replay->window;
    const struct process *process = profile_process_of(replay->profile, track->thread);
    uint64_t end_ns = MIN(span.end_ns, window->until_ns);
    uint64_t start_ns = MAX(span.start_ns, window->since_ns);

    while (start_ns < end_ns && !is_full(replay)) {
        struct origin origin = {track->thread, current_path(track), 0};
        struct span part =
            window_first_part(window, (struct span){start_ns, end_ns}, &origin.interval);
        uint64_t recorded_ns = process_recorded_ns(process, part);
        if (recorded_ns > 0)
            find_call(replay, origin)->total_ns += recorded_ns;
        start_ns = part.end_ns;
    }
}

static void lose_track(struct track *track)
{
    track->known = false;
    track->stack.count = 0;
}

static void advance(struct replay *replay, struct track *track, uint64_t time_ns)
{
    struct span span = {track->time_ns, time_ns};
    bool meets_cut = span.start_ns < replay->cut.end_ns && span.end_ns > replay->cut.start_ns;

    if (meets_cut)
        span.end_ns = replay->cut.start_ns;
    if (track->known && profile_path_is_call(replay->profile, current_path(track)))
        spend(replay, track, span);
    if (meets_cut)
        track->stack.count = track->restated = 0;
    track->time_ns = MAX(track->time_ns, time_ns);
}

/* Forgets the open calls that are as deep as `path` or deeper. */
static void unwind_to(const struct replay *replay, struct track *track, uint32_t path)
{
    const struct tree_node *nodes = replay->profile->paths.nodes.items;

    while (track->stack.count && nodes[current_path(track)].depth >= nodes[path].depth)
        track->stack.count--;
    if (!track->known || nodes[track->restated].depth >= nodes[path].depth)
        track->restated = nodes[path].parent;
    track->known = true;
}

/* Returns the row in which a call counts, or null if it began outside the window. */
static struct call *find_entry(struct replay *replay, const struct track *track,
                               const struct open_call *call)
{
    if (!window_contains(&replay->window, call->entered_ns) ||
        !profile_path_is_call(replay->profile, call->path))
        return NULL;
    return find_call(replay, origin_at(replay, track->thread, call->path, call->entered_ns));
}

static void enter(struct replay *replay, struct track *track, uint32_t path)
{
    struct open_call call = {path, track->time_ns};
    struct call *row = find_entry(replay, track, &call);

    unwind_to(replay, track, path);
    array_append(&track->stack, call);
    if (row)
        row->calls++;
}

static void leave(struct replay *replay, struct track *track, uint32_t path)
{
    if (track->stack.count && current_path(track) == path) {
        const struct open_call *call = &track->stack.items[track->stack.count - 1];
        struct call *row = find_entry(replay, track, call);
        uint64_t length_ns = process_recorded_ns(profile_process_of(replay->profile, track->thread),
                                                 (struct span){call->entered_ns, track->time_ns});

        if (row)
            call_add(row, &(struct call){.min_ns = length_ns, .max_ns = length_ns});
    }
    unwind_to(replay, track, path);
}

static void restate(struct track *track, uint32_t path)
{
    while (track->stack.count && current_path(track) != path)
        track->stack.count--;
    if (!track->stack.count)
        track->restated = path;
    track->known = true;
}

static void add_traffic(struct replay *replay, struct origin origin,
                        Perfd__V1__TrafficTotal__Kind kind, uint64_t stored_peer, uint64_t bytes)
{
    int32_t peer = stored_peer <= INT32_MAX ? (int32_t)stored_peer - 1 : -1;
    const uint32_t key[] = {origin.thread, origin.path, origin.interval << 2 | kind,
                            (uint32_t)peer};
    size_t index = find_row(replay, ROW_TRAFFIC, key, sizeof(key));
    struct traffic *row = array_at(&replay->profile->measures.traffic, index);

    *row = (struct traffic){origin, kind, peer, row->count + 1, row->bytes + bytes};
}

static void add_counter(struct replay *replay, struct origin origin, bool added,
                        const uint64_t *values)
{
    uint32_t name = link_name(replay->profile, replay->file, (uint32_t)values[0]);
    const uint32_t key[] = {origin.thread, origin.path, origin.interval << 1 | added, name};
    size_t index = find_row(replay, ROW_COUNTER, key, sizeof(key));
    struct counter *row = array_at(&replay->profile->measures.counters, index);
    double value;

    memcpy(&value, &values[1], sizeof(value));
    row->origin = origin;
    row->name = name;
    counter_add(row, &(struct counter){origin, name, added, 1, value, value, value, false, false});
}

/* Their time has gone to the path around them, which gives it back as far as it can. */
static void add_polls(struct replay *replay, struct origin origin, const uint64_t *values)
{
    struct profile *profile = replay->profile;
    uint64_t time_ns = values[3];

    origin.path = link_path(profile, replay->file, (uint32_t)values[0]).node;
    if (!profile_path_is_call(profile, origin.path))
        return;

    struct call *polls = find_call(replay, origin);
    polls->calls += values[1];
    polls->total_ns += time_ns;
    origin.path = profile->paths.nodes.items[origin.path].parent;
    if (profile_path_is_call(profile, origin.path)) {
        struct call *around = find_call(replay, origin);

        around->total_ns = subtract_capped(around->total_ns, time_ns);
    }
}

static void replay_record(struct replay *replay, const struct track *track, uint32_t code,
                          const uint64_t *values)
{
    uint32_t record = event_code_record(code);
    uint32_t count = event_code_value_count(code);

    if (!window_contains(&replay->window, track->time_ns))
        return;

    uint32_t path =
        track->known ? current_path(track) : tree_child(&replay->profile->paths, 0, NAME_UNKNOWN);
    struct origin origin = origin_at(replay, track->thread, path, track->time_ns);
    if (record == PERFD__V1__EVENT_CHUNK__RECORD__SEND && count >= 4) {
        add_traffic(replay, origin, PERFD__V1__TRAFFIC_TOTAL__KIND__SENT, values[0], values[3]);
    } else if (record == PERFD__V1__EVENT_CHUNK__RECORD__RECEIVE && count >= 4) {
        add_traffic(replay, origin, PERFD__V1__TRAFFIC_TOTAL__KIND__RECEIVED, values[0], values[3]);
    } else if (record == PERFD__V1__EVENT_CHUNK__RECORD__COLLECTIVE && count >= 4) {
        add_traffic(replay, origin, PERFD__V1__TRAFFIC_TOTAL__KIND__COLLECTIVE_SENT, 0, values[2]);
        add_traffic(replay, origin, PERFD__V1__TRAFFIC_TOTAL__KIND__COLLECTIVE_RECEIVED, 0,
                    values[3]);
    } else if (record == PERFD__V1__EVENT_CHUNK__RECORD__POLLS && count >= 4) {
        add_polls(replay, origin, values);
    } else if (record == PERFD__V1__EVENT_CHUNK__RECORD__COUNTER_SET && count >= 2) {
        add_counter(replay, origin, false, values);
    } else if (record == PERFD__V1__EVENT_CHUNK__RECORD__COUNTER_ADD && count >= 2) {
        add_counter(replay, origin, true, values);
    }
}

static void replay_move(struct replay *replay, struct track *track, uint32_t code)
{
    uint32_t id = event_code_path(code);
    struct recent_path *recent = &replay->recent_paths[id % RECENT_COUNT];

    if (recent->id != id)
        *recent = (struct recent_path){id, link_path(replay->profile, replay->file, id)};

    struct linked_path path = recent->linked;
    if (event_code_type(code) == EVENT_RESTATE)
        restate(track, path.node);
    else if (!path.hidden && event_code_type(code) == EVENT_ENTER)
        enter(replay, track, path.node);
    else if (!path.hidden)
        leave(replay, track, path.node);
}

static void replay_events(struct replay *replay, const Perfd__V1__EventChunk *chunk)
{
    uint32_t thread = link_thread(replay->profile, replay->file, chunk->thread);
    struct track *track = array_at(&replay->tracks, thread);
    uint64_t monotonic_ns = chunk->start_ns;
    size_t used = 0;

    track->thread = thread;
    for (size_t i = 0; i < MIN(chunk->n_codes, chunk->n_delta_ns) && !is_full(replay); i++) {
        uint32_t code = chunk->codes[i];

        monotonic_ns = add_capped(monotonic_ns, chunk->delta_ns[i]);
        advance(replay, track, file_time_ns(replay->file, monotonic_ns));
        if (event_code_type(code) != EVENT_RECORD) {
            replay_move(replay, track, code);
            continue;
        }

        size_t count = event_code_value_count(code);
        if (event_code_record(code) == PERFD__V1__EVENT_CHUNK__RECORD__GAP)
            lose_track(track);
        else if (count > 0 && used + count <= chunk->n_values)
            replay_record(replay, track, code, chunk->values + used);
        used += count;
    }
}

static void replay_samples(struct replay *replay, const Perfd__V1__SampleChunk *chunk)
{
    struct profile *profile = replay->profile;
    size_t count = MIN(MIN(chunk->n_delta_ns, chunk->n_threads), chunk->n_paths);
    uint64_t monotonic_ns = chunk->start_ns;

    count = MIN(MIN(count, chunk->n_stacks), MIN(chunk->n_samples, chunk->n_cpu_ns));
    for (size_t i = 0; i < count && !is_full(replay); i++) {
        monotonic_ns += (uint64_t)chunk->delta_ns[i];
        replay->sample_count += chunk->samples[i];

        uint64_t time_ns = file_time_ns(replay->file, monotonic_ns);
        if (!window_contains(&replay->window, time_ns))
            continue;

        struct origin origin =
            origin_at(replay, link_thread(profile, replay->file, chunk->threads[i]),
                      link_path(profile, replay->file, chunk->paths[i]).node, time_ns);
        struct linked_stack stack = link_stack(profile, replay->file, chunk->stacks[i]);
        const uint32_t key[] = {origin.thread, origin.path, origin.interval, chunk->stacks[i]};
        size_t index = find_row(replay, ROW_SAMPLE, key, sizeof(key));
        struct sample *row = array_at(&profile->measures.samples, index);

        *row = (struct sample){origin,
                               stack.node,
                               stack.location,
                               row->samples + chunk->samples[i],
                               row->cpu_ns + chunk->cpu_ns[i],
                               stack.inner};
    }
}

static void replay_frame(void *context, const struct store_frame *frame)
{
    struct replay *replay = context;
    bool wants_events = replay->need < REPLAYS_SAMPLES;

    if (frame->after_loss) {
        array_for_each(track, &replay->tracks)
            lose_track(track);
    }
    for (size_t i = 0; wants_events && i < frame->message->n_event_chunks; i++)
        replay_events(replay, frame->message->event_chunks[i]);
    for (size_t i = 0; replay->need == REPLAYS_SAMPLES && i < frame->message->n_sample_chunks; i++)
        replay_samples(replay, frame->message->sample_chunks[i]);
    for (size_t i = 0; replay->need == REPLAYS_COUNTERS && i < frame->message->n_series_chunks; i++)
        replay->row_count +=
            series_replay(replay->profile, replay->file, &replay->window, &replay->rows[ROW_SERIES],
                          frame->message->series_chunks[i]);
    for (size_t i = 0; replay->need == REPLAYS_SPELLS && i < frame->message->n_sched_chunks; i++)
        replay->row_count +=
            spells_replay(replay->profile, replay->file, &replay->window, &replay->rows[ROW_SPELL],
                          frame->message->sched_chunks[i]);
    for (size_t i = 0; replay->need == REPLAYS_GPU && i < frame->message->n_gpu_chunks; i++)
        replay->row_count += gpu_replay(replay->profile, replay->file, &replay->window,
                                        &replay->rows[ROW_GPU], frame->message->gpu_chunks[i]);
}

/* Calls that were never left run to their thread's end. */
static void close_tracks(struct replay *replay)
{
    array_for_each(track, &replay->tracks) {
        if (!track->known)
            continue;
        advance(replay, track, replay->profile->threads.items[track->thread].life.end_ns);
        array_for_each(call, &track->stack) {
            struct call *row = find_entry(replay, track, call);

            if (row)
                row->open++;
        }
        lose_track(track);
    }
}

static void replay_file(struct replay *replay, struct file *file)
{
    struct store_reader *reader = NULL;
    struct error error;

    if (store_reader_open(file->path, &reader, &error) < 0) {
        file->state = FILE_UNREADABLE;
        file->failure = text_pool_keep(&replay->profile->texts, error.text);
        return;
    }
    replay->file = file;
    memset(replay->recent_paths, 0, sizeof(replay->recent_paths));
    replay->cut = file_timeline_cut(file);
    store_read_timeline(reader, replay_frame, replay);
    close_tracks(replay);
    file->health.lost_frames =
        MAX(file->health.lost_frames, store_reader_health(reader).lost_frames);
    store_reader_close(reader);
}

static void add_up_totals(struct replay *replay)
{
    struct profile *profile = replay->profile;
    size_t count = profile->measures.calls.count;

    array_for_each(call, &profile->measures.calls)
        call->self_ns = call->total_ns;
    for (size_t i = 0; i < count && !is_full(replay); i++) {
        struct call call = profile->measures.calls.items[i];

        for (;;) {
            call.origin.path = profile->paths.nodes.items[call.origin.path].parent;
            if (!profile_path_is_call(profile, call.origin.path))
                break;
            find_call(replay, call.origin)->total_ns += call.self_ns;
        }
    }
}

int profile_replay(struct profile *profile, const struct window *window, enum replay_need need,
                   struct error *error)
{
    struct replay replay = {.profile = profile, .window = *window, .need = need};

    replay.window.until_ns = MIN(window->until_ns, add_capped(profile->wall_ns, 1));
    if (window->interval_ns &&
        subtract_capped(replay.window.until_ns, window->since_ns) / window->interval_ns >
            REPLAY_INTERVALS_MAX)
        return error_set(error, E2BIG,
                         "that makes more than %d intervals; choose a longer --interval, or a "
                         "shorter window with --since and --until",
                         REPLAY_INTERVALS_MAX);

    double all_samples = 0;
    array_for_each(sample, &profile->measures.samples)
        all_samples += (double)sample->samples;
    measures_finish(&profile->measures);
    array_for_each(file, &profile->files)
        replay_file(&replay, file);
    add_up_totals(&replay);
    profile->replayed_share =
        replay.sample_count < all_samples ? replay.sample_count / all_samples : 1;

    array_for_each(track, &replay.tracks)
        array_finish(&track->stack);
    array_finish(&replay.tracks);
    for (size_t i = 0; i < ROW_KINDS; i++)
        map_finish(&replay.rows[i]);
    if (is_full(&replay))
        return error_set(error, E2BIG,
                         "that makes more than %zu rows; choose a longer --interval, or a shorter "
                         "window with --since and --until",
                         REPLAY_ROWS_MAX);
    measures_settle(profile);
    return 0;
}
