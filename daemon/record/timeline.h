/* Gathers events and entries into chunks, and chunks into frames. */
#pragma once

#include "daemon/record/batch.h"
#include "daemon/record/ledger.h"
#include "shared/store/events.h"

/* In front of each column there is room for its length. Together they fit in a frame. */
#define COLUMN_PREFIX_SIZE 3
#define COLUMN_CODES_SIZE (36 * KIB)
#define COLUMN_DELTAS_SIZE (48 * KIB)
#define COLUMN_VALUES_SIZE (40 * KIB)
#define COLUMN_NUMBER_MAX 10

/* The path of a thread during a gap. */
#define TRACK_PATH_UNKNOWN UINT32_MAX

/* The ends of a chunk's columns, which are packed as they are filled. */
struct cursor {
    uint8_t *codes;
    uint8_t *deltas;
    uint64_t time_ns;
};

struct columns {
    uint8_t codes[COLUMN_CODES_SIZE];
    uint8_t deltas[COLUMN_DELTAS_SIZE];
    uint8_t values[COLUMN_VALUES_SIZE];
};

/* One thread's chunk in the making. */
struct track {
    struct parcel_share share;
    struct columns *columns; /* Null between chunks. */
    struct cursor cursor;
    uint8_t *values;
    struct event_serials serials;
    uint64_t start_ns;
    uint64_t shed_events; /* In chunks that found no room, since the last that did. */
};

/* The kinds of entries. Unlike events, those of all threads share a chunk. */
enum timeline_entry {
    TIMELINE_SAMPLE,
    TIMELINE_READING,
    TIMELINE_SPELL,
    TIMELINE_GPU,
    TIMELINE_ENTRY_COUNT,
};

struct timeline {
    struct ledger *ledger;
    struct outbox *outbox;
    bool lossless;
    struct parcel *parcel;
    size_t open_chunks;

    struct batch batches[TIMELINE_ENTRY_COUNT];
    Perfd__V1__SampleChunk samples;
    Perfd__V1__SeriesChunk readings;
    Perfd__V1__SchedChunk spells;
    Perfd__V1__GpuChunk gpu;
};

void timeline_init(struct timeline *timeline, struct ledger *ledger, struct outbox *outbox,
                   bool lossless);
void timeline_finish(struct timeline *timeline);

/* How many more enters and leaves surely fit. If one does, so does a record. */
size_t track_room(const struct track *track);

/* Makes room on a track that has none, by starting a chunk in `path`, at `time_ns`. */
void timeline_start_chunk(struct timeline *timeline, struct track *track, uint32_t path,
                          uint64_t time_ns);
void timeline_end_chunk(struct timeline *timeline, struct track *track);

/* Time never runs backward on a track. */
static inline void cursor_put(struct cursor *cursor, uint32_t code, uint64_t time_ns)
{
    uint64_t delta_ns = time_ns > cursor->time_ns ? time_ns - cursor->time_ns : 0;

    cursor->time_ns += delta_ns;
    cursor->codes = parcel_put_number(cursor->codes, code);
    cursor->deltas = parcel_put_number(cursor->deltas, delta_ns);
}

void track_put_record(struct track *track, uint32_t record, uint64_t time_ns,
                      const uint64_t *values, uint32_t count);

/* Returns the index at which the caller must fill in the columns of that kind's chunk. */
size_t timeline_add_entry(struct timeline *timeline, enum timeline_entry kind, uint64_t start_ns,
                          uint64_t end_ns);

/* Sends the entries, and the chunks that have ended. */
void timeline_flush(struct timeline *timeline);

/* Counts the events of the frames whose fate has become known. */
void timeline_settle(struct timeline *timeline);
void timeline_count(const struct parcel_share *share, bool kept);
