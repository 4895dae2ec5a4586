/* One frame of a recording. */
#include "shared/store/frame.h"

#include <endian.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "shared/util/macros.h"
#include "shared/util/memory.h"

#define TIMELINE_MATCH_MIN 7
/* Frames that fill this fast would keep a core busy: a quarter of the time, for twice the size. */
#define DENSE_FRAME_NS (10 * NS_PER_MS)
#define DENSE_SEARCH_STEP 23

/* Little-endian. The signature, the version and the checksum keep their places in every version. */
struct stored_header {
    char signature[FRAME_SIGNATURE_SIZE];
    uint16_t version;
    uint64_t sequence;
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t payload_size;
    uint32_t message_size;
    uint8_t kind;
    uint8_t flags;
    uint16_t reserved;
    uint32_t checksum;
};

_Static_assert(sizeof(struct stored_header) == FRAME_HEADER_SIZE, "the header has no padding");
_Static_assert(ZSTD_COMPRESSBOUND(FRAME_MESSAGE_MAX) <= FRAME_SIZE_MAX - FRAME_HEADER_SIZE,
               "any message fits in a frame");

struct frame_codec {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
};

struct frame_codec *frame_codec_create(void)
{
    return memory_new(1, sizeof(struct frame_codec));
}

void frame_codec_destroy(struct frame_codec *codec)
{
    if (!codec)
        return;
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    free(codec);
}

/* 32-bit FNV-1a of everything before the checksum. */
static uint32_t header_checksum(const struct stored_header *stored)
{
    const uint8_t *bytes = (const uint8_t *)stored;
    uint32_t hash = 2166136261U;

    for (size_t i = 0; i < offsetof(struct stored_header, checksum); i++)
        hash = (hash ^ bytes[i]) * 16777619U;
    return hash;
}

static void choose_effort(ZSTD_CCtx *compressor, const struct frame_header *header)
{
    bool is_timeline = header->kind == FRAME_TIMELINE;
    bool is_dense = is_timeline && header->message_size > FRAME_MESSAGE_MAX / 4 &&
                    header->end_ns - header->start_ns < DENSE_FRAME_NS;

    /* Short matches in columns of events take a sixth of the time, and save a twenty-fifth. */
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, is_timeline ? TIMELINE_MATCH_MIN : 0);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_targetLength, is_dense ? DENSE_SEARCH_STEP : 0);
}

int frame_encode(struct frame_codec *codec, struct frame_header *header, const uint8_t *message,
                 uint8_t *frame)
{
    if (header->message_size > FRAME_MESSAGE_MAX)
        return -EMSGSIZE;
    if (!codec->compressor) {
        codec->compressor = memory_check(ZSTD_createCCtx());
        ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel, 1);
        ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_checksumFlag, 1);
    }
    choose_effort(codec->compressor, header);

    size_t size = ZSTD_compress2(codec->compressor, frame + FRAME_HEADER_SIZE,
                                 FRAME_SIZE_MAX - FRAME_HEADER_SIZE, message, header->message_size);
    if (ZSTD_isError(size))
        return -ENOMEM;
    header->version = STORE_FORMAT_VERSION;
    header->payload_size = (uint32_t)size;

    struct stored_header stored = {
        .signature = FRAME_SIGNATURE,
        .version = htole16(header->version),
        .sequence = htole64(header->sequence),
        .start_ns = htole64(header->start_ns),
        .end_ns = htole64(header->end_ns),
        .payload_size = htole32(header->payload_size),
        .message_size = htole32(header->message_size),
        .kind = header->kind,
        .flags = header->flags,
    };
    stored.checksum = htole32(header_checksum(&stored));
    memcpy(frame, &stored, sizeof(stored));
    return 0;
}

int frame_decode_header(const uint8_t *bytes, struct frame_header *header)
{
    struct stored_header stored;

    memcpy(&stored, bytes, sizeof(stored));
    if (memcmp(stored.signature, FRAME_SIGNATURE, FRAME_SIGNATURE_SIZE) != 0 ||
        le32toh(stored.checksum) != header_checksum(&stored))
        return -EBADMSG;
    *header = (struct frame_header){
        .version = le16toh(stored.version),
        .kind = stored.kind,
        .flags = stored.flags,
        .payload_size = le32toh(stored.payload_size),
        .message_size = le32toh(stored.message_size),
        .sequence = le64toh(stored.sequence),
        .start_ns = le64toh(stored.start_ns),
        .end_ns = le64toh(stored.end_ns),
    };
    if (header->version > STORE_FORMAT_VERSION)
        return -EPROTONOSUPPORT;
    if (header->message_size > FRAME_MESSAGE_MAX ||
        header->payload_size > FRAME_SIZE_MAX - FRAME_HEADER_SIZE)
        return -EBADMSG;
    return 0;
}

int frame_check(const uint8_t *frame, size_t size, struct frame_header *header, struct error *error)
{
    int result = size < FRAME_HEADER_SIZE ? -EBADMSG : frame_decode_header(frame, header);

    if (result == -EPROTONOSUPPORT)
        return error_set(error, EPROTONOSUPPORT,
                         "the recording has format version %u, and this perfd takes up to version "
                         "%u; update it",
                         header->version, STORE_FORMAT_VERSION);
    if (result < 0 || size != FRAME_HEADER_SIZE + header->payload_size ||
        header->sequence == UINT64_MAX)
        return error_set(error, EBADMSG, "a frame has a damaged header, or the wrong size");
    return 0;
}

int frame_decode_payload(struct frame_codec *codec, const struct frame_header *header,
                         const uint8_t *payload, uint8_t *message)
{
    if (!codec->decompressor)
        codec->decompressor = memory_check(ZSTD_createDCtx());

    size_t size = ZSTD_decompressDCtx(codec->decompressor, message, header->message_size, payload,
                                      header->payload_size);
    return size == header->message_size ? 0 : -EBADMSG;
}
