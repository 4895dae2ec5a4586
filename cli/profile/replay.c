/* Adds up the timeline's entries by interval. */
#include "cli/profile/replay.h"

#include <errno.h>
#include <string.h>

#include "cli/profile/gpu.h"
#include "cli/profile/measures.h"
#include "cli/profile/series.h"
#include "cli/profile/spells.h"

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

/* Events keep coming back to a few paths, so the latest answers of the map are kept. */
#define RECENT_COUNT 512

struct replay {
    struct profile *profile;
    struct window window;
    struct map rows[ROW_KINDS];          /* From a row's key to its index plus 1. */
    uint32_t recent_calls[RECENT_COUNT]; /* Indexes of rows. */
    double sample_count;                 /* In the window or not. */
};

static bool is_full(const struct replay *replay)
{
    size_t count = 0;

    for (size_t i = 0; i < ROW_KINDS; i++)
        count += replay->rows[i].count;
    return count > REPLAY_ROWS_MAX;
}

/* Returns the index of the row with this key, which is the number of rows so far if it is new. */
static size_t find_row(struct replay *replay, enum row_kind kind, const void *key, size_t key_size)
{
    union map_value *index = map_put(&replay->rows[kind], key, key_size);

    index->number = index->number ?: replay->rows[kind].count;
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

/* Gives a span to a path as its own time. add_up_totals passes it on to the callers. */
static void spend(void *context, uint32_t thread, uint32_t path, struct span span)
{
    struct replay *replay = context;
    const struct process *process = profile_process_of(replay->profile, thread);
    struct span rest = window_clip(&replay->window, span);

    while (rest.start_ns < rest.end_ns && replay->rows[ROW_CALL].count <= REPLAY_ROWS_MAX) {
        struct origin origin = {thread, path, 0};
        struct span part = window_first_part(&replay->window, rest, &origin.interval);
        uint64_t recorded_ns = process_recorded_ns(process, part);

        if (recorded_ns > 0)
            find_call(replay, origin)->total_ns += recorded_ns;
        rest.start_ns = part.end_ns;
    }
}

static void count_call(void *context, const struct timeline_call *call)
{
    struct replay *replay = context;

    if (call->entry != EDGE_SEEN || !window_contains(&replay->window, call->span.start_ns))
        return;

    struct call *row =
        find_call(replay, origin_at(replay, call->thread, call->path, call->span.start_ns));
    uint64_t length_ns =
        process_recorded_ns(profile_process_of(replay->profile, call->thread), call->span);

    row->calls++;
    row->open += call->exit == EDGE_OPEN;
    if (call->exit == EDGE_SEEN)
        call_add(row, &(struct call){.min_ns = length_ns, .max_ns = length_ns});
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
    uint32_t name = (uint32_t)values[0];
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

    origin.path = (uint32_t)values[0];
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

static void add_record(void *context, const struct timeline_record *entry)
{
    struct replay *replay = context;
    const uint64_t *values = entry->values;
    uint32_t record = entry->kind;
    uint32_t count = entry->count;

    if (!window_contains(&replay->window, entry->time_ns))
        return;

    struct origin origin = origin_at(replay, entry->thread, entry->path, entry->time_ns);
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

static void add_sample(void *context, const struct timeline_sample *entry)
{
    struct replay *replay = context;
    struct sample sample = entry->sample;

    replay->sample_count += (double)sample.samples;
    if (!window_contains(&replay->window, entry->time_ns))
        return;
    sample.origin = origin_at(replay, sample.origin.thread, sample.origin.path, entry->time_ns);

    const uint32_t key[] = {sample.origin.thread, sample.origin.path, sample.origin.interval,
                            sample.inner.stack, sample.inner.location};
    size_t index = find_row(replay, ROW_SAMPLE, key, sizeof(key));
    struct sample *row = array_at(&replay->profile->measures.samples, index);

    sample.samples += row->samples;
    sample.cpu_ns += row->cpu_ns;
    *row = sample;
}

static void add_reading(void *context, const struct timeline_reading *entry)
{
    struct replay *replay = context;

    series_replay(replay->profile, &replay->window, &replay->rows[ROW_SERIES], entry);
}

static void add_spell(void *context, const struct timeline_spell *entry)
{
    struct replay *replay = context;

    spells_replay(replay->profile, &replay->window, &replay->rows[ROW_SPELL], entry);
}

static void add_gpu_work(void *context, const struct timeline_gpu_work *entry)
{
    struct replay *replay = context;

    gpu_replay(replay->profile, &replay->window, &replay->rows[ROW_GPU], entry);
}

static bool has_room(void *context, double done UNUSED)
{
    return !is_full(context);
}

/* It reads beyond the window, since a call that begins there may end later. */
static void add_entries(struct replay *replay, enum replay_need need)
{
    bool wants_events = need < REPLAYS_SAMPLES;
    struct timeline_visitor visitor = {
        .leave = wants_events ? count_call : NULL,
        .spend = wants_events ? spend : NULL,
        .take_record = wants_events ? add_record : NULL,
        .take_sample = need == REPLAYS_SAMPLES ? add_sample : NULL,
        .take_reading = need == REPLAYS_COUNTERS ? add_reading : NULL,
        .take_spell = need == REPLAYS_SPELLS ? add_spell : NULL,
        .take_gpu_work = need == REPLAYS_GPU ? add_gpu_work : NULL,
        .go_on = has_room,
        .context = replay,
    };

    timeline_read(replay->profile, &(struct timeline_selection){.window = WINDOW_WHOLE}, &visitor);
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
    struct replay replay = {.profile = profile, .window = *window};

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
    add_entries(&replay, need);
    add_up_totals(&replay);
    profile->replayed_share =
        replay.sample_count < all_samples ? replay.sample_count / all_samples : 1;

    bool is_too_large = is_full(&replay);
    for (size_t i = 0; i < ROW_KINDS; i++)
        map_finish(&replay.rows[i]);
    if (is_too_large)
        return error_set(error, E2BIG,
                         "that makes more than %zu rows; choose a longer --interval, or a shorter "
                         "window with --since and --until",
                         REPLAY_ROWS_MAX);
    measures_settle(profile);
    return 0;
}
