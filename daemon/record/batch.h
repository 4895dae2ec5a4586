/*
 * A chunk of entries in the making: a message with `start_ns`, and with columns of equal length of
 * which one is `delta_ns`. The batch fills in those two, and its user the other columns.
 */
#pragma once

#include <protobuf-c/protobuf-c.h>

struct batch {
    ProtobufCMessage *chunk;
    size_t capacity;
    size_t count;
    uint64_t *first_ns; /* The chunk's `start_ns`. */
    int64_t *delta_ns;
    uint64_t last_ns;
    uint64_t start_ns; /* All that its entries cover. */
    uint64_t end_ns;
};

/* Makes `chunk` a message of this type, whose columns each have room for `capacity` entries. */
void batch_init(struct batch *batch, void *chunk, const ProtobufCMessageDescriptor *type,
                size_t capacity);
void batch_finish(struct batch *batch);

/* Adds an entry that is stamped with its end, and returns its index. There must be room. */
size_t batch_add(struct batch *batch, uint64_t start_ns, uint64_t end_ns);

/* Gives the columns their length, so that the chunk can be packed. The next entry starts anew. */
void batch_seal(struct batch *batch);
