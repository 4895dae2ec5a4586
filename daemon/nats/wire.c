/* Spells and reads messages. It needs no connection, and trusts nothing. */
#include "daemon/nats/wire.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "shared/segment/clock.h"
#include "shared/store/frame.h"
#include "shared/util/hash.h"

#define DIGITS_MAX 16

/* FNV-1a, with the null byte. Unlike hash_bytes(), it must be the same in every version. */
static uint64_t add_text(uint64_t hash, const char *text)
{
    do
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    while (*text++);
    return hash;
}

void wire_spell_recording(const char *name, const char *job_key, char id[WIRE_ID_SIZE])
{
    wire_spell_id(add_text(add_text(UINT64_C(0xcbf29ce484222325), name), job_key), id);
}

void wire_spell_id(uint64_t number, char id[WIRE_ID_SIZE])
{
    snprintf(id, WIRE_ID_SIZE, "%016" PRIx64, number);
}

uint64_t wire_random(void)
{
    uint64_t number;

    if (getrandom(&number, sizeof(number), GRND_NONBLOCK) == sizeof(number))
        return number;
    return hash_mix(hash_mix(clock_read_ns(CLOCK_REALTIME), (uint64_t)getpid()), clock_now_ns());
}

size_t wire_spell_piece(const struct wire_piece *piece, char line[WIRE_LINE_SIZE])
{
    return (size_t)snprintf(line, WIRE_LINE_SIZE,
                            "%" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 "\n", piece->sender,
                            piece->parcel, piece->offset, piece->parcel_size);
}

static bool take_number(const uint8_t **at, const uint8_t *end, uint8_t ending, uint64_t *number)
{
    static const char digits[] = "0123456789abcdef";
    size_t count = 0;

    for (*number = 0; *at < end && **at != ending; ++*at) {
        const char *digit = memchr(digits, **at, sizeof(digits) - 1);

        if (!digit || ++count > DIGITS_MAX)
            return false;
        *number = *number << 4 | (uint64_t)(digit - digits);
    }
    return count && *at < end && *(*at)++;
}

int wire_read_piece(const uint8_t *bytes, size_t size, struct wire_piece *piece,
                    struct error *error)
{
    const uint8_t *end = bytes + size;

    if (!take_number(&bytes, end, ' ', &piece->sender) ||
        !take_number(&bytes, end, ' ', &piece->parcel) ||
        !take_number(&bytes, end, ' ', &piece->offset) ||
        !take_number(&bytes, end, '\n', &piece->parcel_size))
        return error_set(error, EINVAL, "it is not from perfd");
    piece->bytes = bytes;
    piece->size = (size_t)(end - bytes);
    if (piece->parcel_size > WIRE_PARCEL_MAX || piece->offset > piece->parcel_size ||
        !piece->size || piece->size > piece->parcel_size - piece->offset)
        return error_set(error, EINVAL, "its sizes are wrong");
    return 0;
}

int wire_take_frame(struct wire_parcel *parcel, const uint8_t **frame, uint64_t *sequence,
                    struct error *error)
{
    struct frame_header header;

    if (!parcel->frames_size)
        return 0;
    if (parcel->frames_size < FRAME_HEADER_SIZE ||
        frame_decode_header(parcel->frames, &header) < 0 ||
        header.payload_size > parcel->frames_size - FRAME_HEADER_SIZE)
        return error_set(error, EINVAL, "a frame is damaged, cut short or from a newer perfd");

    size_t size = FRAME_HEADER_SIZE + header.payload_size;
    *frame = parcel->frames;
    *sequence = header.sequence;
    parcel->frames += size;
    parcel->frames_size -= size;
    return (int)size;
}

int wire_read_parcel(const uint8_t *bytes, size_t size, struct wire_parcel *parcel,
                     struct error *error)
{
    const uint8_t *end = bytes + size;
    const uint8_t *newline = take_number(&bytes, end, ' ', &parcel->resend_from)
                                 ? memchr(bytes, '\n', MIN((size_t)(end - bytes), NAME_MAX + 1))
                                 : NULL;
    uint64_t sequence;

    if (!newline || newline + 1 == end || memchr(bytes, '\0', (size_t)(newline - bytes)))
        return error_set(error, EINVAL, "it does not name a recording and a file");
    *(char *)mempcpy(parcel->name, bytes, (size_t)(newline - bytes)) = '\0';
    parcel->frames = newline + 1;
    parcel->frames_size = (size_t)(end - parcel->frames);

    int result = wire_take_frame(parcel, &parcel->first_frame, &sequence, error);
    parcel->first_frame_size = (size_t)MAX(result, 0);
    return MIN(result, 0);
}

ptrdiff_t wire_decode_base64(const char *text, size_t length, uint8_t *bytes)
{
    static const char letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t values[UINT8_MAX + 1] = {0}; /* Plus one. */
    uint32_t bits = 0;
    ptrdiff_t count = 0;

    for (size_t i = 0; letters[i]; i++)
        values[(uint8_t)letters[i]] = (uint8_t)(i + 1);
    while (length && text[length - 1] == '=')
        length--;
    for (size_t i = 0; i < length; i++) {
        uint32_t value = values[(uint8_t)text[i]];

        if (!value)
            return -1;
        bits = (bits & 0xff) << 6 | (value - 1);
        if (i % 4)
            bytes[count++] = (uint8_t)(bits >> (6 - 2 * (i % 4)));
    }
    return count;
}
