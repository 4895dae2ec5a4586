/* JetStream's calls for single messages. */
#include "daemon/nats/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "daemon/nats/wire.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define DATA_KEY "\"data\":\""
#define DELETE_SUBJECT BUS_API "MSG.DELETE." WIRE_FRAMES_STREAM
#define DELETES_PER_ANSWER 64
#define DELETE_FAILED_CODE 10057 /* As when the message is gone already. */

/* Jansson would take far longer over the data than all the rest does, so it is cut out first. */
static int read_reply(struct bus *bus, const char *text, struct stream_message *message,
                      struct error *error)
{
    const char *key = strstr(text, DATA_KEY);
    const char *start = key ? key + strlen(DATA_KEY) : text + strlen(text);
    const char *end = strchrnul(start, '"');
    char *rest = text_format("%.*s%s", (int)(start - text), text, end);
    json_t *answer = NULL;
    json_int_t sequence = 0;

    int result = bus_read_answer(bus, rest, strlen(rest), &answer, error);
    free(rest);
    if (result < 0)
        return bus->code == JSNoMessageFoundErr ? 0 : result;
    json_unpack(answer, "{s:{s:I}}", "message", "seq", &sequence);
    json_decref(answer);
    array_resize(&message->data, (size_t)(end - start) + 1);

    ptrdiff_t size = wire_decode_base64(start, (size_t)(end - start), message->data.items);
    if (size < 0 || sequence <= 0)
        return error_set(error, EPROTO, "JetStream's answer is not understood");
    message->data.count = (size_t)size;
    message->sequence = (uint64_t)sequence;
    return 1;
}

static int read_message(struct bus *bus, const char *subject, json_t *question,
                        struct stream_message *message, struct error *error)
{
    char *text = memory_check(json_dumps(question, JSON_COMPACT));
    natsMsg *reply = NULL;

    int result = bus_request(
        bus, &(struct bus_request){subject, .data = text, .size = strlen(text)}, &reply, error);
    result = result ?: read_reply(bus, natsMsg_GetData(reply) ?: "", message, error);
    natsMsg_Destroy(reply);
    json_decref(question);
    free(text);
    return result;
}

int stream_read_frames(struct bus *bus, const char *id, uint64_t from,
                       struct stream_message *message, struct error *error)
{
    json_t *question =
        json_pack("{s:I,s:s+}", "seq", (json_int_t)from, "next_by_subj", WIRE_FRAMES_SUBJECT, id);
    int result = read_message(bus, BUS_API "MSG.GET." WIRE_FRAMES_STREAM, question, message, error);

    if (result > 0 && message->sequence < from)
        return error_set(error, EPROTO, "JetStream gives messages out of order");
    return result;
}

int stream_read_owner(struct bus *bus, const char *id, struct stream_message *message,
                      struct error *error)
{
    return read_message(bus, BUS_API "MSG.GET." WIRE_OWNERS_STREAM,
                        json_pack("{s:s+}", "last_by_subj", WIRE_OWNERS_SUBJECT, id), message,
                        error);
}

/*
 * One purge of the subject would do, but a clustered nats-server 2.9 replays that after a restart
 * as a purge of every subject.
 */
int stream_delete_frames(struct bus *bus, sequence_list *sequences, struct error *error)
{
    int result = 0;

    for (size_t i = 0; result == 0 && i < sequences->count; i++) {
        char text[64];
        int length = snprintf(text, sizeof(text), "{\"seq\":%" PRIu64 ",\"no_erase\":true}",
                              sequences->items[i]);
        struct bus_request request = {DELETE_SUBJECT, .data = text, .size = (size_t)length};

        if ((sequences->count - 1 - i) % DELETES_PER_ANSWER)
            natsConnection_PublishRequest(bus->connection, DELETE_SUBJECT, "_INBOX.perfd-unread",
                                          text, length);
        else if ((result = bus_publish(bus, &request, NULL, error)) == -BUS_DECLINED &&
                 (bus->code == JSSequenceNotFoundErr || bus->code == DELETE_FAILED_CODE))
            result = 0;
    }
    sequences->count = 0;
    return result;
}
