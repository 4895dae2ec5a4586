/*
 * Reads and deletes a stream's messages, through its leader. There is no consumer, so nothing is
 * redelivered out of order, and nothing is left to clean up.
 */
#pragma once

#include "daemon/nats/bus.h"
#include "daemon/nats/wire.h"

/* Reused from one read to the next. */
struct stream_message {
    uint64_t sequence;
    ARRAY(uint8_t) data;
};

/* These return 1, or 0 if there is none. */
int stream_read_frames(struct bus *bus, const char *id, uint64_t from,
                       struct stream_message *message, struct error *error);
int stream_read_owner(struct bus *bus, const char *id, struct stream_message *message,
                      struct error *error);

/* Empties the list. Some of the messages may survive, even if it succeeds. */
int stream_delete_frames(struct bus *bus, sequence_list *sequences, struct error *error);
