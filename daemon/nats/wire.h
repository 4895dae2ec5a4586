/*
 * What perfd puts into NATS, as docs/nats.md describes it. A parcel is some frames of one file,
 * with all that is needed to store them. A message holds a parcel, or a piece of one.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "shared/util/array.h"
#include "shared/util/error.h"

#define WIRE_SCHEME "nats://"
#define WIRE_FRAMES_STREAM "PERFD_FRAMES"
#define WIRE_FRAMES_SUBJECT "perfd.v1.frames."
#define WIRE_OWNERS_BUCKET "PERFD_OWNERS"
#define WIRE_OWNERS_STREAM "KV_" WIRE_OWNERS_BUCKET
#define WIRE_OWNERS_SUBJECT "$KV." WIRE_OWNERS_BUCKET "."

#define WIRE_ID_SIZE 17
#define WIRE_LINE_SIZE 80
#define WIRE_PARCEL_MAX MIB
/* A sender gives a parcel up if its pieces take longer than this. */
#define WIRE_PARCEL_NS (30 * NS_PER_S)

/* Messages, by their numbers in a stream. */
typedef ARRAY(uint64_t) sequence_list;

struct wire_piece {
    uint64_t sender;
    uint64_t parcel; /* It rises with each that the sender starts. */
    uint64_t offset;
    uint64_t parcel_size;
    const uint8_t *bytes;
    size_t size;
};

struct wire_parcel {
    uint64_t resend_from;
    char name[NAME_MAX + 1];
    const uint8_t *first_frame;
    size_t first_frame_size;
    const uint8_t *frames; /* Those that wire_take_frame() has not taken. */
    size_t frames_size;
};

/* The last part of a recording's subjects. */
void wire_spell_recording(const char *name, const char *job_key, char id[WIRE_ID_SIZE]);
void wire_spell_id(uint64_t number, char id[WIRE_ID_SIZE]);
uint64_t wire_random(void);

/* The line that starts a message, with its newline. Returns its length. */
size_t wire_spell_piece(const struct wire_piece *piece, char line[WIRE_LINE_SIZE]);

/* What these give points into `bytes`. They fail with -EINVAL. */
int wire_read_piece(const uint8_t *bytes, size_t size, struct wire_piece *piece,
                    struct error *error);
int wire_read_parcel(const uint8_t *bytes, size_t size, struct wire_parcel *parcel,
                     struct error *error);
/* Returns the frame's size, or 0 at the end. Only its header is checked. */
int wire_take_frame(struct wire_parcel *parcel, const uint8_t **frame, uint64_t *sequence,
                    struct error *error);

/* JetStream's API gives messages so. `bytes` has room for `length`. Returns their count, or -1. */
ptrdiff_t wire_decode_base64(const char *text, size_t length, uint8_t *bytes);
