/* Writes sends at once, and receives when their time and their number are known. */
#include "cli/export/perfetto/messages.h"

#include <string.h>

#include "shared/util/hash.h"
#include "shared/util/memory.h"

/* Past this many, what they wait for was probably lost in a gap. */
#define WAITING_MAX 65536

static uint64_t flow_id(const struct message *message, uint64_t own, bool sends)
{
    const uint64_t *values = message->values;
    const uint64_t key[] = {values[MESSAGE_COMMUNICATOR], values[MESSAGE_TAG],
                            sends ? own : values[MESSAGE_PEER], sends ? values[MESSAGE_PEER] : own,
                            values[MESSAGE_NUMBER]};

    return hash_bytes(key, sizeof(key));
}

static void write_message(struct messages *messages, const struct message *message, bool sends)
{
    struct tracks *tracks = messages->tracks;
    const uint64_t *values = message->values;
    int32_t rank = profile_process_of(tracks->profile, message->thread)->rank;
    uint64_t track = tracks_thread(tracks, message->thread).uuid;
    struct wire *wire = packet_open_event(tracks->packets, message->time_ns, track, TYPE_INSTANT);

    packet_name(tracks->packets, "message", sends ? "send" : "receive");
    packet_add_stored(tracks->packets, "peer", values[MESSAGE_PEER]);
    packet_add_stored(tracks->packets, "tag", values[MESSAGE_TAG]);
    packet_add_number(tracks->packets, "bytes", values[MESSAGE_BYTES]);
    if (messages->has_flows && rank >= 0 && values[MESSAGE_PEER] && values[MESSAGE_NUMBER])
        wire_fixed64(wire, sends ? TRACK_EVENT_FLOW_IDS : TRACK_EVENT_TERMINATING_FLOW_IDS,
                     flow_id(message, (uint64_t)rank + 1, sends));
    packet_close(tracks->packets);
}

static uint64_t ticket_key(const struct messages *messages, uint32_t thread, uint64_t ticket)
{
    return (uint64_t)messages->tracks->profile->threads.items[thread].process << 32 | ticket;
}

static void flush_unnumbered(struct messages *messages)
{
    map_for_each(entry, &messages->unnumbered) {
        write_message(messages, entry->value.pointer, false);
        free(entry->value.pointer);
    }
    map_finish(&messages->unnumbered);
}

static void write_unnumbered(struct messages *messages, uint64_t key, uint64_t number)
{
    struct message *message = map_get(&messages->unnumbered, &key, sizeof(key)).pointer;

    if (!message)
        return;
    message->values[MESSAGE_NUMBER] = number;
    write_message(messages, message, false);
    map_remove(&messages->unnumbered, &key, sizeof(key));
    free(message);
}

static void arrive(struct messages *messages, const struct message *message)
{
    uint64_t key = ticket_key(messages, message->thread, message->values[MESSAGE_TICKET]);

    if (message->values[MESSAGE_NUMBER] || !message->values[MESSAGE_TICKET]) {
        write_message(messages, message, false);
        return;
    }
    if (messages->unnumbered.count >= WAITING_MAX)
        flush_unnumbered(messages);
    write_unnumbered(messages, key, 0);
    map_put(&messages->unnumbered, &key, sizeof(key))->pointer =
        memory_copy(message, sizeof(*message));
}

static void take_number(struct messages *messages, uint32_t thread, uint64_t number,
                        uint64_t ticket)
{
    message_list *arriving = array_at(&messages->arriving, thread);
    uint64_t key = ticket_key(messages, thread, ticket);

    if (map_get(&messages->unnumbered, &key, sizeof(key)).pointer) {
        write_unnumbered(messages, key, number);
        return;
    }
    array_for_each(message, arriving) {
        if (message->values[MESSAGE_TICKET] == ticket && !message->values[MESSAGE_NUMBER])
            message->values[MESSAGE_NUMBER] = number;
    }
}

void messages_take(struct messages *messages, const struct timeline_record *record)
{
    struct message message = {record->thread, record->path, .time_ns = record->time_ns};
    message_list *arriving = array_at(&messages->arriving, record->thread);

    memcpy(message.values, record->values, sizeof(message.values));
    if (record->kind == PERFD__V1__EVENT_CHUNK__RECORD__NUMBER)
        take_number(messages, record->thread, record->values[0], record->values[1]);
    else if (record->kind == PERFD__V1__EVENT_CHUNK__RECORD__SEND)
        write_message(messages, &message, true);
    else if (profile_path_is_mpi(messages->tracks->profile, record->path) &&
             arriving->count < WAITING_MAX)
        array_append(arriving, message);
    else
        arrive(messages, &message);
}

/*
 * A record has its call's start as its time, which may be before the send, and a flow runs forward
 * only. So a receive is put at its call's end: just inside, since it may be written much later.
 */
void messages_leave(struct messages *messages, const struct timeline_call *call)
{
    message_list *arriving = array_at(&messages->arriving, call->thread);
    size_t kept = 0;

    array_for_each(message, arriving) {
        if (message->path == call->path) {
            message->time_ns = MAX(message->time_ns, subtract_capped(call->span.end_ns, 1));
            arrive(messages, message);
        } else {
            arriving->items[kept++] = *message;
        }
    }
    arriving->count = kept;
}

void messages_flush(struct messages *messages)
{
    array_for_each(arriving, &messages->arriving) {
        array_for_each(message, arriving)
            write_message(messages, message, false);
        array_finish(arriving);
    }
    array_finish(&messages->arriving);
    flush_unnumbered(messages);
}
