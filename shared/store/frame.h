/*
 * One frame of a recording: a header, which zstd skips, and a zstd frame that holds one
 * perfd.v1.Recording. docs/format.md has the layout.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "shared/util/error.h"

#define STORE_FORMAT_VERSION 1
#define STORE_FILE_SUFFIX ".pb.zst"
#define STORE_FOLDER_SUFFIX ".perfd"

#define FRAME_HEADER_SIZE 56
#define FRAME_MESSAGE_MAX ((size_t)128 * 1024)
/* A whole frame, with room for a message that does not compress. */
#define FRAME_SIZE_MAX (FRAME_HEADER_SIZE + FRAME_MESSAGE_MAX + 1024)

/* How every header starts, in every version of the format: what a reader looks for after damage. */
#define FRAME_SIGNATURE "\x5d\x2a\x4d\x18\x30\0\0\0perfd"
#define FRAME_SIGNATURE_SIZE 14

enum frame_kind {
    FRAME_UPDATE = 1,     /* The rows that changed. */
    FRAME_CHECKPOINT = 2, /* All rows. */
    FRAME_TIMELINE = 3,   /* Chunks of the timeline. */
};

/* An update or checkpoint is a run of frames with consecutive numbers, from a first to a last. */
enum frame_flag {
    FRAME_FIRST = 1,
    FRAME_LAST = 2,
};

struct frame_header {
    uint16_t version;
    uint8_t kind;
    uint8_t flags;
    uint32_t payload_size; /* Of the zstd frame that follows. */
    uint32_t message_size; /* Of the message in it. */
    uint64_t sequence;     /* Counts a file's frames from 0. */
    uint64_t start_ns;     /* The times that the frame covers. */
    uint64_t end_ns;
};

struct frame_codec;

struct frame_codec *frame_codec_create(void);
void frame_codec_destroy(struct frame_codec *codec);

/*
 * Writes the frame for a packed message of header->message_size bytes into `frame`, which has room
 * for FRAME_SIZE_MAX. Fills in the header's version and payload size.
 */
int frame_encode(struct frame_codec *codec, struct frame_header *header, const uint8_t *message,
                 uint8_t *frame);

/*
 * Reads FRAME_HEADER_SIZE bytes. Returns -EBADMSG unless they are an undamaged header with sizes
 * within the limits, and -EPROTONOSUPPORT, with header->version set, for one of a newer format.
 */
int frame_decode_header(const uint8_t *bytes, struct frame_header *header);

/* The same for what must be exactly one frame, and came from elsewhere. */
int frame_check(const uint8_t *frame, size_t size, struct frame_header *header,
                struct error *error);

/* Unpacks header->payload_size bytes into header->message_size, or returns -EBADMSG. */
int frame_decode_payload(struct frame_codec *codec, const struct frame_header *header,
                         const uint8_t *payload, uint8_t *message);
