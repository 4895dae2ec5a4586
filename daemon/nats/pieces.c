/* A sender's pieces come in order, but may come twice, stop short, or come after their time. */
#include "daemon/nats/pieces.h"

#include "daemon/collector/log.h"
#include "shared/segment/clock.h"
#include "shared/util/memory.h"

#define MESSAGES_MAX (256 * KIB)

struct parcel {
    struct wire_piece next; /* Its offset is that of the piece that it waits for. */
    uint64_t start_ns;
    sequence_list sequences;
};

static void drop(struct pieces *pieces, struct parcel *parcel, sequence_list *into)
{
    array_for_each(sequence, &parcel->sequences)
        array_append(into, *sequence);
    pieces->message_count -= parcel->sequences.count;
    map_remove(&pieces->parcels, &parcel->next.sender, sizeof(parcel->next.sender));
    array_finish(&parcel->sequences);
    free(parcel);
}

void pieces_finish(struct pieces *pieces)
{
    sequence_list unused = {0};

    pieces_expire(pieces, UINT64_MAX, &unused);
    array_finish(&unused);
    map_finish(&pieces->parcels);
    *pieces = (struct pieces){0};
}

bool pieces_add(struct pieces *pieces, const struct wire_piece *piece, uint64_t sequence,
                sequence_list *earlier, sequence_list *spent)
{
    if (pieces->message_count >= MESSAGES_MAX) {
        collector_log("dropped %zu messages of parcels that do not end", pieces->message_count);
        pieces_expire(pieces, UINT64_MAX, spent);
    }

    struct parcel *parcel =
        map_get(&pieces->parcels, &piece->sender, sizeof(piece->sender)).pointer;
    bool is_last = piece->offset + piece->size == piece->parcel_size;
    if (parcel && piece->parcel > parcel->next.parcel) {
        drop(pieces, parcel, spent);
        parcel = NULL;
    }
    if (!parcel && piece->offset == 0 && !is_last) {
        parcel = memory_copy(&(struct parcel){*piece, .start_ns = clock_now_ns()}, sizeof(*parcel));
        map_put(&pieces->parcels, &piece->sender, sizeof(piece->sender))->pointer = parcel;
    }
    if (!parcel || piece->parcel != parcel->next.parcel || piece->offset != parcel->next.offset ||
        piece->parcel_size != parcel->next.parcel_size) {
        array_append(spent, sequence);
        return piece->offset == 0 && is_last;
    }
    if (is_last) {
        drop(pieces, parcel, earlier);
        array_append(spent, sequence);
    } else {
        array_append(&parcel->sequences, sequence);
        parcel->next.offset += piece->size;
        pieces->message_count++;
    }
    return is_last;
}

void pieces_expire(struct pieces *pieces, uint64_t read_ns, sequence_list *spent)
{
    ARRAY(void *) expired = {0};

    map_for_each(entry, &pieces->parcels) {
        if (((struct parcel *)entry->value.pointer)->start_ns + 2 * WIRE_PARCEL_NS < read_ns)
            array_append(&expired, entry->value.pointer);
    }
    array_for_each(parcel, &expired)
        drop(pieces, *parcel, spent);
    array_finish(&expired);
}
