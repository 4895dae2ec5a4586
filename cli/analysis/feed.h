/* The timeline's chunks from all files, in the order in which their frames begin. */
#pragma once

#include "cli/profile/profile.h"
#include "shared/store/events.h"

/* Packed numbers that have yet to be read. */
struct packed {
    const uint8_t *next;
    const uint8_t *end;
};

/* Gives 0 past the end. */
static inline uint64_t packed_take(struct packed *packed)
{
    uint64_t number = 0;

    if (LIKELY(packed->next < packed->end && *packed->next < 0x80))
        return *packed->next++;
    for (unsigned shift = 0; packed->next < packed->end; shift += 7) {
        uint8_t byte = *packed->next++;

        number |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
        if (byte < 0x80)
            break;
    }
    return number;
}

/* Reads a record's values, with number and ticket decoded, into EVENT_VALUES_MAX + 1 zeros. */
static inline void packed_take_record(struct packed *packed, uint32_t code,
                                      struct event_serials *serials, uint64_t *values)
{
    for (uint32_t i = 0; i < event_code_value_count(code); i++)
        values[i] = packed_take(packed);
    event_decode_serials(serials, event_code_record(code), values);
}

/* A perfd.v1.EventChunk. It stays packed, since one is in memory for each thread at a time. */
struct chunk {
    struct chunk *next;
    uint64_t sequence; /* Orders the chunks of one thread that begin at the same time. */
    uint32_t thread;   /* The file's id. */
    uint64_t start_ns; /* On the file's clock. */
    struct packed codes;
    struct packed deltas;
    struct packed values;
    uint8_t bytes[];
};

struct feed_visitor {
    /* Takes over the chunk, which is one allocation. */
    void (*take_events)(void *context, struct file *file, struct chunk *chunk);
    /* May be null. */
    void (*take_samples)(void *context, struct file *file, const Perfd__V1__SampleChunk *chunk);
    void *context;
};

struct feed;

struct feed *feed_create(struct profile *profile);
void feed_destroy(struct feed *feed);

/* No event that has not been visited is earlier than this. It is UINT64_MAX at the end. */
uint64_t feed_next_ns(const struct feed *feed);
/* The share of the frames that have been visited. */
double feed_done(const struct feed *feed);
/* Visits the chunks of the next frame, unless it is damaged. */
void feed_advance(struct feed *feed, const struct feed_visitor *visitor);
