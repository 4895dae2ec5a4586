/* One frame's message on its way to a sink: packed, but not yet compressed or numbered. */
#pragma once

#include <stdbool.h>

#include "proto/perfd.pb-c.h"
#include "shared/store/frame.h"
#include "shared/util/array.h"

/* Whose timeline events a parcel holds. They count as kept or lost once its fate is known. */
struct parcel_share {
    Perfd__V1__Thread *thread;
    Perfd__V1__Source *source;
    uint64_t events;
};

struct parcel {
    struct parcel *next;
    struct frame_header header;
    uint8_t *message;
    ARRAY(struct parcel_share) shares;
    bool urgent; /* It may be the last chance to write. */
    bool stored;
};

struct parcel_queue {
    struct parcel *first;
    struct parcel *last;
    size_t bytes;
};

struct parcel *parcel_create(struct frame_header header);
void parcel_destroy(struct parcel *parcel);

/* Appends a row to the field of perfd.v1.Recording with this number, unless there is no room. */
bool parcel_add(struct parcel *parcel, uint32_t field_number, void *row);

void parcel_queue_push(struct parcel_queue *queue, struct parcel *parcel);
/* Returns the oldest parcel, or null. */
struct parcel *parcel_queue_pop(struct parcel_queue *queue);

/* Writes protobuf's form of a number, which takes up to 10 bytes. Returns where it ends. */
static inline uint8_t *parcel_put_number(uint8_t *bytes, uint64_t number)
{
    /* Nearly all take one byte or two, and no branch could tell which. So it stores two. */
    if (LIKELY(number < 1 << 14)) {
        uint32_t is_long = number >= 0x80;

        bytes[0] = (uint8_t)(number | is_long << 7);
        bytes[1] = (uint8_t)(number >> 7);
        return bytes + 1 + is_long;
    }
    for (; number >= 0x80; number >>= 7)
        *bytes++ = (uint8_t)number | 0x80;
    *bytes = (uint8_t)number;
    return bytes + 1;
}
