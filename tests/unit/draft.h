/* The bytes of a recording's file, put together frame by frame. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "shared/store/reader.h"
#include "shared/util/array.h"
#include "shared/util/memory.h"

/* All zeros is an empty one. */
struct draft {
    ARRAY(uint8_t) bytes;
    uint64_t sequence; /* Of the next frame. */
};

static inline void draft_add_bytes(struct draft *draft, const void *bytes, size_t size)
{
    size_t start = draft->bytes.count;

    if (size > 0)
        memcpy(array_resize(&draft->bytes, start + size) + start, bytes, size);
}

static inline void draft_add_frame(struct draft *draft, uint8_t kind, uint8_t flags,
                                   const uint8_t *message, size_t size)
{
    static uint8_t frame[FRAME_SIZE_MAX];
    static struct frame_codec *codec;
    struct frame_header header = {
        .kind = kind, .flags = flags, .message_size = size, .sequence = draft->sequence++};

    if (!codec)
        codec = frame_codec_create();
    if (frame_encode(codec, &header, message, frame) == 0)
        draft_add_bytes(draft, frame, FRAME_HEADER_SIZE + header.payload_size);
}

static inline void draft_add_message(struct draft *draft, uint8_t kind, uint8_t flags,
                                     const Perfd__V1__Recording *message)
{
    uint8_t *packed = memory_new(perfd__v1__recording__get_packed_size(message), 1);

    draft_add_frame(draft, kind, flags, packed, perfd__v1__recording__pack(message, packed));
    free(packed);
}

/* Writes the first `size` bytes. A new file is much faster than a truncated one on ext4. */
static inline void draft_save(const struct draft *draft, size_t size, const char *path)
{
    remove(path);

    FILE *file = fopen(path, "we");
    if (!file || (size > 0 && fwrite(draft->bytes.items, size, 1, file) != 1) || fclose(file)) {
        perror(path);
        abort();
    }
}
