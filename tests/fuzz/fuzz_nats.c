/*
 * Whatever comes from NATS, what is read from it lies within it. In whatever order pieces come, a
 * parcel is made only of its own, with no gap, and each message is given up exactly once.
 */
#include <assert.h>
#include <stdlib.h>

#include "daemon/nats/pieces.h"
#include "daemon/nats/wire.h"
#include "shared/util/text.h"
#include "tests/unit/draft.h"

#define STEP_SIZE 2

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

static void read_message(const uint8_t *data, size_t size)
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
}

/* Checksums would stop every mutation, so this wraps the input in sound frames and cuts those. */
static void read_cut_parcel(const uint8_t *data, size_t size)
{
    char *line = text_format("0 %.*s\n", (int)size, (const char *)data);
    struct draft draft = {0};

    draft_add_bytes(&draft, line, strlen(line));
    for (size_t i = 0; i < 3; i++)
        draft_add_frame(&draft, FRAME_UPDATE, 0, data, size * i / 2);

    size_t kept = draft.bytes.count - data[size - 1] % MAX(draft.bytes.count, 1);
    uint8_t *exact = memory_copy(draft.bytes.items, kept);
    read_parcel(exact, kept);
    free(exact);
    array_finish(&draft.bytes);
    free(line);
}

/* Few senders, parcels and sizes, so that pieces often fit together. */
static struct wire_piece make_piece(const uint8_t step[STEP_SIZE])
{
    struct wire_piece piece = {step[0] % 4, step[0] / 4 % 4, .parcel_size = 1 + step[0] / 16 % 4};

    piece.offset = step[1] % piece.parcel_size;
    piece.size = 1 + step[1] / 16 % (piece.parcel_size - piece.offset);
    return piece;
}

static void check_whole(const uint8_t *steps, const struct wire_piece *last,
                        const sequence_list *earlier)
{
    uint64_t end = 0;

    array_for_each(sequence, earlier) {
        struct wire_piece piece = make_piece(steps + *sequence * STEP_SIZE);

        assert(piece.sender == last->sender && piece.parcel == last->parcel);
        assert(piece.parcel_size == last->parcel_size && piece.offset == end);
        end += piece.size;
    }
    assert(last->offset == end && end + last->size == last->parcel_size);
}

static void join_pieces(const uint8_t *steps, size_t count)
{
    bool *is_spent = memory_new(count + 1, sizeof(*is_spent));
    struct pieces pieces = {0};
    sequence_list spent = {0};

    for (size_t i = 0; i < count; i++) {
        struct wire_piece piece = make_piece(steps + i * STEP_SIZE);
        sequence_list earlier = {0};

        if (pieces_add(&pieces, &piece, i, &earlier, &spent))
            check_whole(steps, &piece, &earlier);
        array_for_each(sequence, &earlier)
            array_append(&spent, *sequence);
        array_finish(&earlier);
    }
    pieces_expire(&pieces, UINT64_MAX, &spent);
    assert(spent.count == count && pieces.message_count == 0);
    array_for_each(sequence, &spent) {
        assert(!is_spent[*sequence]);
        is_spent[*sequence] = true;
    }
    pieces_finish(&pieces);
    array_finish(&spent);
    free(is_spent);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_message(data, size);
    if (size)
        read_cut_parcel(data, size);
    join_pieces(data, size / STEP_SIZE);
    return 0;
}
