/*
 * The link to JetStream. It publishes a message only once the one before is stored, so whatever
 * fails, no frame comes into the stream ahead of an earlier one.
 */
#include "daemon/sinks/link.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "daemon/nats/bus.h"
#include "daemon/nats/wire.h"
#include "shared/segment/clock.h"
#include "shared/store/frame.h"
#include "shared/store/identity.h"
#include "shared/util/hash.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define MESSAGE_BYTES_MAX (512 * KIB)
#define MESSAGE_BYTES_MIN 256
/* The header and the first line. */
#define MESSAGE_OVERHEAD_BYTES (2 * WIRE_LINE_SIZE + 32)
/* Where messages are small, a parcel is still this many times what each repeats. */
#define PARCEL_TO_PREFACE 5
#define ATTEMPTS_MAX 2
#define ATTEMPT_PAUSE_US 250000

_Static_assert(BUS_REFUSED == LINK_REFUSED, "the bus's refusals are passed on");
_Static_assert(PARCEL_TO_PREFACE *(FRAME_SIZE_MAX + KIB) <= WIRE_PARCEL_MAX, "a parcel must fit");

struct publisher {
    struct link link;
    struct bus bus;
    char *subject;
    uint64_t sender;
    size_t message_bytes;
    ARRAY(uint8_t) parcel;
    size_t preface_size; /* Of its line and the first frame. */
    uint64_t next;
    uint64_t stored_next;
};

/* A file has one sender over all of this process's connections, and another in the next process. */
static uint64_t process_id;
static _Atomic uint64_t parcel_count;

static void choose_process_id(void)
{
    process_id = wire_random();
}

static int explain(const struct publisher *publisher, int result, struct error *error)
{
    struct error cause = *error;

    if (result == -BUS_NO_RESPONDER)
        return error_set(error, BUS_NO_RESPONDER,
                         "no JetStream stream takes perfd's frames there; start `perfd collect "
                         "--nats`, which makes it, and most of a cluster's servers");
    if (result == -BUS_DECLINED && (publisher->bus.code == JSStreamStoreFailedErr ||
                                    publisher->bus.code == JSInsufficientResourcesErr ||
                                    publisher->bus.code == JSAccountResourcesExceededErr))
        return error_set(error, ENOSPC,
                         "the stream is full (%s); see that `perfd collect --nats` runs and has "
                         "room on its disk",
                         cause.text);
    return result;
}

/*
 * A message that may have been stored is never published again under its id: each replica of
 * nats-server 2.9 judges duplicates for itself, and they part ways if they disagree. Its frames go
 * into a new parcel instead, and the collector drops those that it has.
 */
static int publish_piece(struct publisher *publisher, const struct wire_piece *piece,
                         struct error *error)
{
    char id[WIRE_LINE_SIZE];
    char *message = memory_resize(NULL, WIRE_LINE_SIZE + piece->size, 1);
    size_t length = wire_spell_piece(piece, message);
    struct bus_request request = {publisher->subject, "Nats-Msg-Id", id, message,
                                  length + piece->size};
    json_t *answer = NULL;
    int result = 0;

    snprintf(id, sizeof(id), "%" PRIx64 "-%" PRIx64 "-%" PRIx64, piece->sender, piece->parcel,
             piece->offset);
    memcpy(message + length, piece->bytes, piece->size);
    for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
        if (attempt)
            usleep(ATTEMPT_PAUSE_US);
        result = bus_publish(&publisher->bus, &request, &answer, error);
        if (result != -BUS_NO_RESPONDER)
            break;
    }
    if (result == 0 && json_integer_value(json_object_get(answer, "seq")) <= 0)
        result = error_set(error, EPROTO, "something other than JetStream answers");
    json_decref(answer);
    free(message);
    return explain(publisher, result, error);
}

static int publish_pieces(struct publisher *publisher, struct error *error)
{
    struct wire_piece piece = {publisher->sender, ++parcel_count, 0, publisher->parcel.count,
                               .bytes = NULL};
    uint64_t deadline_ns = clock_read_ns(CLOCK_BOOTTIME) + WIRE_PARCEL_NS;

    for (; piece.offset < piece.parcel_size; piece.offset += piece.size) {
        piece.bytes = publisher->parcel.items + piece.offset;
        piece.size = MIN(piece.parcel_size - piece.offset,
                         publisher->message_bytes - MESSAGE_OVERHEAD_BYTES);

        int result = publish_piece(publisher, &piece, error);
        if (result < 0)
            return result;
        /* The collector may have stopped waiting for the rest. */
        if (piece.offset && clock_read_ns(CLOCK_BOOTTIME) > deadline_ns)
            return error_set(error, ETIMEDOUT, "NATS is too slow; raise its max_payload");
    }
    return 0;
}

static int publish_parcel(struct publisher *publisher, struct error *error)
{
    int result;

    /* A stream may have a limit of its own, about which a sender need not be allowed to ask. */
    while ((result = publish_pieces(publisher, error)) == -BUS_DECLINED &&
           publisher->bus.code == JSStreamMessageExceedsMaximumErr &&
           publisher->message_bytes / 2 >= MESSAGE_BYTES_MIN)
        publisher->message_bytes /= 2;
    if (result == 0) {
        publisher->parcel.count = publisher->preface_size;
        publisher->stored_next = publisher->next;
    }
    return result;
}

static void add_bytes(struct publisher *publisher, const void *bytes, size_t size)
{
    size_t count = publisher->parcel.count;

    memcpy(array_resize(&publisher->parcel, count + size) + count, bytes, size);
}

static int nats_send(struct link *link, const uint8_t *frame, size_t size, struct error *error)
{
    struct publisher *publisher = (struct publisher *)link;
    size_t limit = MAX(publisher->message_bytes - MESSAGE_OVERHEAD_BYTES,
                       PARCEL_TO_PREFACE * publisher->preface_size);
    struct frame_header header;

    int result = frame_check(frame, size, &header, error);
    if (result == 0 && publisher->parcel.count > publisher->preface_size &&
        publisher->parcel.count + size > limit)
        result = publish_parcel(publisher, error);
    if (result < 0)
        return result;
    if (header.sequence > 0)
        add_bytes(publisher, frame, size);
    publisher->next = header.sequence + 1;
    return 0;
}

static int nats_flush(struct link *link, uint64_t *next, struct error *error)
{
    struct publisher *publisher = (struct publisher *)link;
    int result = publisher->next > publisher->stored_next ? publish_parcel(publisher, error) : 0;

    *next = publisher->stored_next;
    return result;
}

static uint64_t nats_count_stored(struct link *link)
{
    return ((struct publisher *)link)->stored_next;
}

static void nats_close(struct link *link)
{
    struct publisher *publisher = (struct publisher *)link;

    bus_close(&publisher->bus);
    array_finish(&publisher->parcel);
    free(publisher->subject);
    free(publisher);
}

static int prepare(struct publisher *publisher, const struct link_request *request,
                   struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct store_identity identity;
    char id[WIRE_ID_SIZE];

    if (store_identify(request->first_frame, request->first_frame_size, &identity) < 0) {
        store_identity_finish(&identity);
        return error_set(error, LINK_REFUSED, "the first frame does not say whose it is");
    }
    wire_spell_recording(request->name, identity.job_key, id);
    store_identity_finish(&identity);
    publisher->subject = text_format(WIRE_FRAMES_SUBJECT "%s", id);

    char *line = text_format("%" PRIx64 " %s\n", request->resend_from, request->name);
    add_bytes(publisher, line, strlen(line));
    free(line);
    add_bytes(publisher, request->first_frame, request->first_frame_size);
    publisher->preface_size = publisher->parcel.count;
    pthread_once(&once, choose_process_id);
    publisher->sender = hash_mix(hash_bytes(request->first_frame, request->first_frame_size),
                                 hash_mix(process_id, hash_bytes(id, sizeof(id))));
    return 0;
}

static int nats_open(const struct link_request *request, struct link **link,
                     struct link_receipt *receipt, struct error *error)
{
    struct publisher *publisher = memory_new(1, sizeof(*publisher));

    publisher->link.type = &nats_link;
    publisher->next = publisher->stored_next = receipt->next = request->confirmed;

    int result =
        prepare(publisher, request, error) ?: bus_connect(&publisher->bus, request->options, error);
    int64_t limit = result == 0 ? natsConnection_GetMaxPayload(publisher->bus.connection) : 0;
    if (result == 0 && limit < MESSAGE_BYTES_MIN)
        result = error_set(error, LINK_REFUSED, "its max_payload is under %d bytes; raise that",
                           MESSAGE_BYTES_MIN);
    publisher->message_bytes = MIN((size_t)limit, MESSAGE_BYTES_MAX);
    if (result < 0)
        nats_close(&publisher->link);
    else
        *link = &publisher->link;
    return result;
}

static int nats_check(const struct net_options *options, struct error *error)
{
    return bus_check(options, error) < 0 ? -EINVAL : 0;
}

const struct link_type nats_link = {
    .scheme = WIRE_SCHEME,
    .check = nats_check,
    .open = nats_open,
    .send = nats_send,
    .flush = nats_flush,
    .count_stored = nats_count_stored,
    .close = nats_close,
};
