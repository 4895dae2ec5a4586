/* The collector's side of the protocol, for one connection. It knows no socket. */
#pragma once

#include <stdatomic.h>

#include "daemon/collector/depot.h"
#include "daemon/net/packet.h"

/* What all connections share. */
struct reception {
    struct depot *depot;
    const char *token;
    size_t senders_max;
    atomic_size_t sender_count;
};

/* Set `reception`; the rest starts as zeros. */
struct dialogue {
    struct reception *reception;
    bool is_admitted; /* It has given the token. */
    bool has_flushed; /* In this call of dialogue_take(). */
    struct shelf *shelf;
};

void dialogue_finish(struct dialogue *dialogue);

/*
 * Acts on the whole packets at the start of the bytes, appends the replies, and returns how many
 * bytes it took. If it fails, the last reply is a refusal, and the dialogue is over.
 */
int dialogue_take(struct dialogue *dialogue, const uint8_t *bytes, size_t size,
                  packet_buffer *replies, struct error *error);
