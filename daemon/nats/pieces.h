/*
 * The parcels of one recording that have not come whole yet. Only their messages' numbers are kept,
 * so that many senders cost little memory.
 */
#pragma once

#include "daemon/nats/wire.h"
#include "shared/util/map.h"

/* All zeros is an empty one. */
struct pieces {
    struct map parcels; /* By sender. */
    size_t message_count;
};

void pieces_finish(struct pieces *pieces);

/*
 * Adds what is no longer needed to `spent`. If the piece completes a parcel, it returns true, and
 * adds that parcel's earlier messages to `earlier`.
 */
bool pieces_add(struct pieces *pieces, const struct wire_piece *piece, uint64_t sequence,
                sequence_list *earlier, sequence_list *spent);

/* Gives up those whose senders have, given that all that was published by `read_ns` is added. */
void pieces_expire(struct pieces *pieces, uint64_t read_ns, sequence_list *spent);
