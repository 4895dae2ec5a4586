/* The timeline's way from the sources to the outbox. */
#include "daemon/record/timeline.h"

#include <string.h>

#include "shared/util/memory.h"

#define FIELD_CODES 3
#define FIELD_DELTAS 4
#define FIELD_VALUES 5

#define CODE_SIZE_MAX 5
#define LOSSLESS_QUEUE_BYTES (8 * MIB)

/* A chunk must fit in a frame, however large its values are. */
static const struct {
    const ProtobufCMessageDescriptor *type;
    size_t offset; /* In struct timeline. */
    uint32_t field;
    size_t entries_max;
} chunk_kinds[TIMELINE_ENTRY_COUNT] = {
    [TIMELINE_SAMPLE] = {&perfd__v1__sample_chunk__descriptor, offsetof(struct timeline, samples),
                         FIELD_SAMPLE_CHUNKS, 2048},
    [TIMELINE_READING] = {&perfd__v1__series_chunk__descriptor, offsetof(struct timeline, readings),
                          FIELD_SERIES_CHUNKS, 2048},
    [TIMELINE_SPELL] = {&perfd__v1__sched_chunk__descriptor, offsetof(struct timeline, spells),
                        FIELD_SCHED_CHUNKS, 1024},
    [TIMELINE_GPU] = {&perfd__v1__gpu_chunk__descriptor, offsetof(struct timeline, gpu),
                      FIELD_GPU_CHUNKS, 1536},
};

void timeline_init(struct timeline *timeline, struct ledger *ledger, struct outbox *outbox,
                   bool lossless)
{
    *timeline = (struct timeline){ledger, outbox, lossless, .parcel = NULL};
    for (enum timeline_entry kind = 0; kind < TIMELINE_ENTRY_COUNT; kind++)
        batch_init(&timeline->batches[kind], (char *)timeline + chunk_kinds[kind].offset,
                   chunk_kinds[kind].type, chunk_kinds[kind].entries_max);
}

void timeline_finish(struct timeline *timeline)
{
    parcel_destroy(timeline->parcel);
    for (enum timeline_entry kind = 0; kind < TIMELINE_ENTRY_COUNT; kind++)
        batch_finish(&timeline->batches[kind]);
}

static void send_parcel(struct timeline *timeline)
{
    if (!timeline->parcel)
        return;
    ledger_write(timeline->ledger, LEDGER_NEW_IDS, timeline->parcel->header.end_ns,
                 timeline->outbox);
    outbox_send(timeline->outbox, timeline->parcel);
    timeline->parcel = NULL;
}

/* Takes any message that fits a frame. Returns false if it is shed, since the sink is behind. */
static bool add_chunk(struct timeline *timeline, uint32_t field, void *chunk, uint64_t start_ns,
                      uint64_t end_ns)
{
    if (timeline->lossless)
        outbox_wait(timeline->outbox, LOSSLESS_QUEUE_BYTES);
    else if (!outbox_has_room(timeline->outbox, FRAME_TIMELINE))
        return false;

    if (!timeline->parcel || !parcel_add(timeline->parcel, field, chunk)) {
        send_parcel(timeline);
        timeline->parcel =
            parcel_create((struct frame_header){.kind = FRAME_TIMELINE, .start_ns = UINT64_MAX});
        parcel_add(timeline->parcel, field, chunk);
    }

    struct frame_header *header = &timeline->parcel->header;
    header->start_ns = MIN(header->start_ns, start_ns);
    header->end_ns = MAX(header->end_ns, end_ns);
    return true;
}

size_t track_room(const struct track *track)
{
    const struct columns *columns = track->columns;

    if (!columns || (size_t)(columns->values + COLUMN_VALUES_SIZE - track->values) <
                        (size_t)EVENT_VALUES_MAX * COLUMN_NUMBER_MAX)
        return 0;

    size_t codes = (size_t)(columns->codes + COLUMN_CODES_SIZE - track->cursor.codes);
    size_t deltas = (size_t)(columns->deltas + COLUMN_DELTAS_SIZE - track->cursor.deltas);
    return MIN(codes / CODE_SIZE_MAX, deltas / COLUMN_NUMBER_MAX);
}

void track_put_record(struct track *track, uint32_t record, uint64_t time_ns,
                      const uint64_t *values, uint32_t count)
{
    uint32_t number_index = event_number_index(record);
    uint32_t ticket_index = event_ticket_index(record);
    uint8_t *end = track->values;

    cursor_put(&track->cursor, event_record_code(record, count), time_ns);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t value = values[i];

        if (i == number_index)
            value = event_serial_encode(&track->serials.number, (uint32_t)value);
        else if (i == ticket_index)
            value = event_serial_encode(&track->serials.ticket, (uint32_t)value);
        end = parcel_put_number(end, value);
    }
    track->values = end;
}

void timeline_start_chunk(struct timeline *timeline, struct track *track, uint32_t path,
                          uint64_t time_ns)
{
    timeline_end_chunk(timeline, track);
    /* A snapshot ends them all, and ranks that run in step fill theirs together. */
    outbox_expect_burst(timeline->outbox, ++timeline->open_chunks * sizeof(struct columns));

    struct columns *columns = track->columns = memory_resize(NULL, 1, sizeof(*columns));
    /* After shedding, the chunk starts where the first one that was shed did. */
    if (!track->shed_events)
        track->start_ns = MAX(time_ns, track->cursor.time_ns);
    track->cursor = (struct cursor){columns->codes + COLUMN_PREFIX_SIZE,
                                    columns->deltas + COLUMN_PREFIX_SIZE, track->start_ns};
    track->values = columns->values + COLUMN_PREFIX_SIZE;
    track->serials = (struct event_serials){0};
    if (track->shed_events)
        track_put_record(track, PERFD__V1__EVENT_CHUNK__RECORD__GAP, track->start_ns,
                         &track->shed_events, 1);
    if (path != TRACK_PATH_UNKNOWN)
        cursor_put(&track->cursor, event_code(EVENT_RESTATE, path), time_ns);
}

/* To protobuf-c, a column that is already packed is a field that it need not know. */
static ProtobufCMessageUnknownField packed_field(uint32_t number, uint8_t *column,
                                                 const uint8_t *end)
{
    uint8_t prefix[COLUMN_NUMBER_MAX];
    uint8_t *start = column + COLUMN_PREFIX_SIZE;
    size_t prefix_size = (size_t)(parcel_put_number(prefix, (uint64_t)(end - start)) - prefix);

    start -= prefix_size;
    memcpy(start, prefix, prefix_size);
    return (ProtobufCMessageUnknownField){number, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
                                          (size_t)(end - start), start};
}

void timeline_end_chunk(struct timeline *timeline, struct track *track)
{
    struct columns *columns = track->columns;
    Perfd__V1__EventChunk chunk = PERFD__V1__EVENT_CHUNK__INIT;

    if (!columns)
        return;

    ProtobufCMessageUnknownField fields[] = {
        packed_field(FIELD_CODES, columns->codes, track->cursor.codes),
        packed_field(FIELD_DELTAS, columns->deltas, track->cursor.deltas),
        packed_field(FIELD_VALUES, columns->values, track->values),
    };
    chunk.thread = track->share.thread->id;
    chunk.start_ns = track->start_ns;
    chunk.base.unknown_fields = fields;
    chunk.base.n_unknown_fields = LENGTH(fields);
    if (add_chunk(timeline, FIELD_EVENT_CHUNKS, &chunk, chunk.start_ns, track->cursor.time_ns)) {
        array_append(&timeline->parcel->shares, track->share);
        track->shed_events = 0;
    } else {
        timeline_count(&track->share, false);
        track->shed_events += track->share.events;
    }
    track->share.events = 0;
    track->columns = NULL;
    timeline->open_chunks--;
    free(columns);
}

static void end_entries(struct timeline *timeline, enum timeline_entry kind)
{
    struct batch *batch = &timeline->batches[kind];

    if (!batch->count)
        return;
    batch_seal(batch);
    add_chunk(timeline, chunk_kinds[kind].field, batch->chunk, batch->start_ns, batch->end_ns);
}

size_t timeline_add_entry(struct timeline *timeline, enum timeline_entry kind, uint64_t start_ns,
                          uint64_t end_ns)
{
    struct batch *batch = &timeline->batches[kind];

    if (batch->count == batch->capacity)
        end_entries(timeline, kind);
    return batch_add(batch, start_ns, end_ns);
}

void timeline_flush(struct timeline *timeline)
{
    for (enum timeline_entry kind = 0; kind < TIMELINE_ENTRY_COUNT; kind++)
        end_entries(timeline, kind);
    send_parcel(timeline);
}

void timeline_count(const struct parcel_share *share, bool kept)
{
    if (!share->events)
        return;
    *(kept ? &share->thread->events_kept : &share->thread->events_lost) += share->events;
    *(kept ? &share->source->kept : &share->source->lost) += share->events;
    ledger_touch(share->thread);
    ledger_touch(share->source);
}

void timeline_settle(struct timeline *timeline)
{
    for (struct parcel *parcel; (parcel = outbox_take_receipt(timeline->outbox));) {
        array_for_each(share, &parcel->shares)
            timeline_count(share, parcel->stored);
        parcel_destroy(parcel);
    }
}
