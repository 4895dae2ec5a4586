/* Runs of enters and leaves take a tight loop, and all else goes record by record. */
#include "daemon/sources/agent/events.h"

#include "daemon/job/history.h"
#include "daemon/job/merge.h"
#include "daemon/sources/agent/gpu.h"
#include "daemon/sources/agent/names.h"
#include "daemon/sources/agent/totals.h"

#define MARKS_MAX 100000
_Static_assert((int)RING_ENTER == EVENT_ENTER && (int)RING_LEAVE == EVENT_LEAVE &&
                   RING_SEND - PERFD__V1__EVENT_CHUNK__RECORD__SEND ==
                       RING_POLLS - PERFD__V1__EVENT_CHUNK__RECORD__POLLS,
               "records keep their numbers from the ring");

/* It sees only as many bits of the ticks as a record has. */
static inline uint64_t time_at(const struct drain *drain, int64_t ticks)
{
    int64_t shifted = (int64_t)((uint64_t)ticks << RING_TICKS_SHIFT);

    return drain->horizon_ns + (uint64_t)((__int128)shifted * drain->scaled_ns_per_tick >> 64);
}

static void set_path(struct drain *drain, uint32_t path)
{
    drain->thread->path = path;
    if (drain->thread->history)
        history_note_path(drain->thread, drain->time_ns);
}

void events_move_to(struct drain *drain, uint32_t node)
{
    drain->slot->node = node;
    set_path(drain, drain->slot->nodes.items[node].path);
}

/* After a leave, the thread is in the nearest caller that the timeline knows of. */
static void move(struct drain *drain, uint64_t word)
{
    const struct slot_reader *slot = drain->slot;
    uint32_t node = ring_word_subject(word);

    if (ring_word_type(word) == RING_LEAVE)
        node = slot_nearest_on_timeline(slot, slot->nodes.items[node].parent);
    events_move_to(drain, node);
}

static void count_events(struct drain *drain, uint64_t count)
{
    drain->slot->drained_events += count;
    if (drain->is_stored) {
        drain->thread->track.share.events += count;
    } else {
        drain->thread->row->events_omitted += count;
        ledger_touch(drain->thread->row);
    }
}

/* The ticks of the records that need nothing but storing: none is damaged, or follows a sample. */
struct plain_ticks {
    int64_t first;
    uint64_t count;
};

static struct plain_ticks find_plain_ticks(const struct drain *drain)
{
    uint64_t sample_ns = merge_next_ns(drain->thread);
    int64_t end = drain->latest_ticks + 1;

    if (sample_ns != UINT64_MAX)
        end = MIN(end, timebase_ticks_until(drain->slot->segment->timebase, sample_ns));
    return (struct plain_ticks){drain->earliest_ticks,
                                (uint64_t)MAX(end - drain->earliest_ticks, 0)};
}

/* A run of enters and leaves, ready for a chunk's columns. */
struct run {
    uint32_t codes[EVENTS_BLOCK_WORDS];
    uint64_t deltas_ns[EVENTS_BLOCK_WORDS];
    uint64_t end_ns;
};

/*
 * Reads up to the first word that needs more, and returns how many that were. Packing is a pass of
 * its own: where a number goes depends on those before it, and no lookup should wait for that.
 */
static uint64_t read_run(const struct drain *drain, const uint64_t *words, uint64_t count,
                         struct run *restrict run)
{
    struct plain_ticks plain = find_plain_ticks(drain);
    const struct node_state *nodes = drain->slot->nodes.items;
    size_t node_count = drain->slot->nodes.count;
    uint64_t last_ns = drain->thread->track.cursor.time_ns;
    uint64_t index = 0;

    for (; index < count; index++) {
        uint64_t word = words[index];
        int64_t ticks = ring_word_ticks_since(word, drain->horizon_ticks);

        if (word & RING_LONG || ring_word_subject(word) >= node_count ||
            (uint64_t)(ticks - plain.first) >= plain.count)
            break;

        uint64_t time_ns = MAX(time_at(drain, ticks), last_ns);
        run->codes[index] =
            event_code((enum event_type)(word & 1), nodes[ring_word_subject(word)].path);
        run->deltas_ns[index] = time_ns - last_ns;
        last_ns = time_ns;
    }
    run->end_ns = last_ns;
    return index;
}

static void put_run(struct cursor *cursor, const struct run *run, uint64_t count)
{
    /* Copies, since a compiler must assume that storing a byte may change anything else. */
    uint8_t *codes = cursor->codes;
    uint8_t *deltas = cursor->deltas;

    for (uint64_t index = 0; index < count; index++) {
        uint32_t code = run->codes[index];
        uint64_t delta_ns = run->deltas_ns[index];

        codes = parcel_put_number(codes, code);
        deltas = parcel_put_number(deltas, delta_ns);
    }
    *cursor = (struct cursor){codes, deltas, run->end_ns};
}

/* Takes enters and leaves until something else comes, or a sample is due. Returns how many. */
static uint64_t take_run(struct drain *drain, const uint64_t *words, uint64_t count)
{
    struct run run;

    /* Between MPI's records there are only a leave and an enter, too few to repay a run's setup. */
    if (count < 3 || (words[0] | words[1] | words[2]) & RING_LONG || drain->thread->history)
        return 0;
    if (drain->is_stored)
        count = MIN(count, track_room(&drain->thread->track));
    count = read_run(drain, words, count, &run);
    if (count == 0)
        return 0;
    if (drain->is_stored)
        put_run(&drain->thread->track.cursor, &run, count);
    drain->time_ns = time_at(drain, ring_word_ticks_since(words[count - 1], drain->horizon_ticks));
    move(drain, words[count - 1]);
    count_events(drain, count);
    return count;
}

/* Returns the track, with room for one event; or null if the thread's timeline is not stored. */
static struct track *prepare_track(struct drain *drain)
{
    struct track *track = &drain->thread->track;

    if (!drain->is_stored)
        return NULL;
    if (!track_room(track))
        timeline_start_chunk(drain->timeline, track, drain->thread->path, drain->time_ns);
    return track;
}

static void put_move(struct drain *drain, enum event_type type, uint32_t node)
{
    struct track *track = prepare_track(drain);

    if (track)
        cursor_put(&track->cursor, event_code(type, drain->slot->nodes.items[node].path),
                   drain->time_ns);
}

static void put_record(struct drain *drain, uint32_t record, const uint64_t *values, uint32_t count)
{
    struct track *track = prepare_track(drain);

    if (track)
        track_put_record(track, record, drain->time_ns, values, count);
}

void events_restate(struct drain *drain, uint32_t node)
{
    put_move(drain, EVENT_RESTATE, node);
    events_move_to(drain, node);
}

void events_put_gap(struct drain *drain, uint64_t lost_events)
{
    set_path(drain, TRACK_PATH_UNKNOWN);
    put_record(drain, PERFD__V1__EVENT_CHUNK__RECORD__GAP, &lost_events, 1);
}

static void start_gap(struct drain *drain)
{
    struct slot_reader *slot = drain->slot;

    if (!slot->gap_start_ns)
        slot->gap_start_ns = drain->time_ns;
    set_path(drain, TRACK_PATH_UNKNOWN);
}

/* The gap is stored only now that its count is known. */
void events_end_gap(struct drain *drain, uint64_t lost_events, uint64_t end_ns)
{
    struct slot_reader *slot = drain->slot;
    uint64_t count = lost_events - MIN(lost_events, slot->resumed_lost_events);

    if (!slot->gap_start_ns)
        return;
    drain->thread->path = TRACK_PATH_UNKNOWN;
    drain->time_ns = slot->gap_start_ns;
    put_record(drain, PERFD__V1__EVENT_CHUNK__RECORD__GAP, &count, 1);
    drain->time_ns = MAX(end_ns, slot->gap_start_ns);
    /* A thread that went quiet during the gap hid nothing from then on. */
    drain->thread->row->gap_ns +=
        MIN(drain->time_ns, MAX(slot->gap_end_ns, slot->gap_start_ns)) - slot->gap_start_ns;
    ledger_touch(drain->thread->row);
    slot->resumed_lost_events += count;
    slot->gap_start_ns = 0;
}

static void add_mark(struct drain *drain, uint32_t node, const uint64_t *text, uint32_t words)
{
    struct recorder *recorder = drain->slot->segment->recorder;
    char *copy = text_format("%.*s", (int)(words * sizeof(*text)), (const char *)text);
    bool has_room = ledger_count(&recorder->ledger, LEDGER_MARKS) < MARKS_MAX;

    if (has_room) {
        Perfd__V1__Mark *mark = ledger_add(&recorder->ledger, LEDGER_MARKS);

        mark->thread = drain->thread->row->id;
        mark->path = drain->slot->nodes.items[node].path;
        mark->time_ns = drain->time_ns;
        ledger_set_text(mark, &mark->text, copy);
    } else {
        recorder_note(recorder, source_name(SOURCE_REGIONS), "Only the first %d marks are kept",
                      MARKS_MAX);
    }
    free(copy);
    if (drain->is_stored || !has_room)
        timeline_count(
            &(struct parcel_share){drain->thread->row, recorder->source_rows[SOURCE_REGIONS], 1},
            has_room);
}

/* What the ring holds of each kind of record that is stored. */
static const struct record_layout {
    uint8_t words;
    uint8_t pairs;         /* A bit for each word that holds two values. */
    bool has_call_time;    /* Its own time means nothing. */
    bool is_counted_apart; /* The tally has a sum of them. */
} layouts[RING_MARK] = {
    [RING_SEND] = {4, 1 | 1 << 3, true, true},   [RING_RECEIVE] = {4, 1 | 1 << 3, true, true},
    [RING_COLLECTIVE] = {6, 1 << 4, true, true}, [RING_COUNTER_SET] = {2, 0, false, true},
    [RING_COUNTER_ADD] = {2, 0, false, true},    [RING_POST] = {1, 0, true, false},
    [RING_DONE] = {1, 0, true, false},           [RING_NUMBER] = {1, 1, true, false},
    [RING_PROBE] = {4, 1 | 1 << 3, true, false}, [RING_NEIGHBOUR] = {1, 0, true, false},
    [RING_POLLS] = {4, 0, false, false},         [RING_COMMUNICATOR] = {3, 1 << 2, true, false},
    [RING_WINDOW] = {2, 1, true, false},
};

static bool store_record(struct drain *drain, enum ring_kind kind, const uint64_t *payload)
{
    struct slot_reader *slot = drain->slot;
    const struct record_layout *layout = &layouts[kind];
    uint64_t values[EVENT_VALUES_MAX] = {0};
    uint32_t count = 0;

    for (uint32_t i = 0; i < layout->words; i++) {
        bool is_pair = layout->pairs >> i & 1;

        values[count++] = is_pair ? (uint32_t)payload[i] : payload[i];
        if (is_pair)
            values[count++] = payload[i] >> 32;
    }
    if (kind == RING_COUNTER_SET || kind == RING_COUNTER_ADD) {
        values[0] = names_site(slot->segment, values[0]);
    } else if (kind == RING_POLLS) {
        if (!totals_has_node(slot, values[0]))
            return false;
        values[0] = slot->nodes.items[values[0]].path;
        values[2] = timebase_duration_ns(slot->segment->timebase, values[2]);
        values[3] = timebase_duration_ns(slot->segment->timebase, values[3]);
        slot->drained_events += 2 * values[1];
    }
    put_record(drain, kind - RING_SEND + PERFD__V1__EVENT_CHUNK__RECORD__SEND, values, count);
    count_events(drain, 1);
    slot->made_records += !layout->is_counted_apart;
    return true;
}

static bool take_long(struct drain *drain, enum ring_kind kind, const uint64_t *payload,
                      uint32_t words)
{
    struct slot_reader *slot = drain->slot;

    if (kind == RING_GAP) {
        start_gap(drain);
    } else if (kind == RING_RESUME && words == 2 && totals_has_node(slot, payload[1])) {
        events_end_gap(drain, payload[0], drain->time_ns);
        events_restate(drain, (uint32_t)payload[1]);
    } else if (kind == RING_GPU) {
        return agent_take_gpu_record(slot, payload, words);
    } else if (kind == RING_CALLERS) {
        return agent_take_callers(slot, payload, words, drain->time_ns);
    } else if (kind == RING_MARK && words >= 2 && totals_has_node(slot, payload[0])) {
        add_mark(drain, (uint32_t)payload[0], payload + 1, words - 1);
    } else {
        return kind >= RING_SEND && kind < RING_MARK && words == layouts[kind].words &&
               store_record(drain, kind, payload);
    }
    return true;
}

static bool takes_time_of_call(uint64_t word)
{
    enum ring_kind kind = ring_word_kind(word);

    return ring_word_type(word) == RING_LONG &&
           (kind < RING_MARK ? layouts[kind].has_call_time : kind == RING_GPU);
}

/* Returns the words of the next record: 0 if it is not yet due, and -1 if it is damaged. */
static int64_t take_record(struct drain *drain, const uint64_t *words, uint64_t count)
{
    struct slot_reader *slot = drain->slot;
    uint64_t word = words[0];
    int64_t ticks = ring_word_ticks_since(word, drain->horizon_ticks);
    enum ring_type type = ring_word_type(word);

    if (!takes_time_of_call(word)) {
        const struct timebase *timebase = slot->segment->timebase;

        /* One that waited for hours, while the job was suspended, seems to lie in the future. */
        bool is_wrapped = ticks > drain->latest_ticks &&
                          ticks > timebase_ticks_until(timebase, clock_now_ns() + NS_PER_S);
        if (is_wrapped)
            ticks -= RING_TICKS_PERIOD;
        if (ticks > drain->latest_ticks)
            return 0;
        if (ticks < drain->earliest_ticks)
            return -1;
        drain->time_ns = time_at(drain, ticks) -
                         (is_wrapped ? timebase_duration_ns(timebase, RING_TICKS_PERIOD) : 0);
        merge_until(drain->thread, drain->time_ns);
    }
    if (type != RING_LONG) {
        if (!totals_has_node(slot, ring_word_subject(word)))
            return -1;
        put_move(drain, (enum event_type)type, ring_word_subject(word));
        move(drain, word);
        count_events(drain, type != RING_RESTATE);
        return 1;
    }

    uint32_t size = ring_word_payload(word);
    if (size > RING_PAYLOAD_MAX || size >= count)
        return -1;
    return take_long(drain, ring_word_kind(word), words + 1, size) ? (int64_t)size + 1 : -1;
}

int64_t events_take(struct drain *drain, const uint64_t *words, uint64_t count, uint64_t end,
                    uint64_t *taken)
{
    uint64_t at = *taken;
    int64_t size = 1;

    while (at < end && size > 0) {
        size = (int64_t)take_run(drain, words + at, count - at);
        if (size == 0)
            size = take_record(drain, words + at, count - at);
        at += (uint64_t)MAX(size, 0);
    }
    *taken = at;
    return size;
}

bool events_leave(struct drain *drain, uint64_t ticks)
{
    uint64_t word = ring_word(RING_LEAVE, drain->slot->node, ticks);

    return take_record(drain, &word, 1) > 0;
}
