/* Whatever comes from NATS, what is read from it lies within it. */
#include <assert.h>
#include <stdlib.h>

#include "daemon/nats/wire.h"

static void read_parcel(const uint8_t *bytes, size_t size)
{
    struct wire_parcel parcel;
    struct error error;
    const uint8_t *frame;
    uint64_t sequence;

    if (wire_read_parcel(bytes, size, &parcel, &error) < 0)
        return;
    assert(parcel.first_frame > bytes && parcel.first_frame_size > 0);
    assert(parcel.first_frame + parcel.first_frame_size + parcel.frames_size == bytes + size);
    for (int length; (length = wire_take_frame(&parcel, &frame, &sequence, &error)) > 0;)
        assert(frame + length + parcel.frames_size == bytes + size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *decoded = malloc(size);
    struct wire_piece piece;
    struct error error;

    assert(wire_decode_base64((const char *)data, size, decoded) <= (ptrdiff_t)size);
    free(decoded);
    if (wire_read_piece(data, size, &piece, &error) == 0) {
        assert(piece.bytes + piece.size == data + size);
        assert(piece.offset + piece.size <= piece.parcel_size);
        assert(piece.parcel_size <= WIRE_PARCEL_MAX);
        read_parcel(piece.bytes, piece.size);
    }
    return 0;
}
