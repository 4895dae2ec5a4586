/*
 * Messages as instants inside their calls, joined by flows. Both sides derive the flow's id from
 * the message's channel and number, so neither has to be kept until the other has been read.
 */
#pragma once

#include "cli/export/perfetto/tracks.h"
#include "cli/profile/timeline.h"

struct message {
    uint32_t thread;
    uint32_t path;
    uint64_t time_ns;
    uint64_t values[MESSAGE_TICKET + 1];
};

typedef ARRAY(struct message) message_list;

struct messages {
    struct tracks *tracks;
    bool has_flows;
    ARRAY(message_list) arriving; /* By thread: receives whose call has not ended. */
    struct map unnumbered;        /* By process and ticket: those that wait for their number. */
};

/* Takes a record of a send, a receive or a number. */
void messages_take(struct messages *messages, const struct timeline_record *record);
/* Call it before the call's end is written. */
void messages_leave(struct messages *messages, const struct timeline_call *call);
/* Writes what is still waiting, and frees all. More may be taken afterwards. */
void messages_flush(struct messages *messages);

/* Adds a rank or a tag, as it is stored, to the open event unless it is unknown. */
static inline void packet_add_stored(struct packets *packets, const char *key, uint64_t stored)
{
    if (stored)
        packet_add_number(packets, key, stored - 1);
}
