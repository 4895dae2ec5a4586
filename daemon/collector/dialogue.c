/* Judges each packet by its header, before its body is waited for. */
#include "daemon/collector/dialogue.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <string.h>

void dialogue_finish(struct dialogue *dialogue)
{
    if (dialogue->shelf)
        shelf_close(dialogue->shelf);
    dialogue->reception->sender_count -= dialogue->is_admitted;
    *dialogue = (struct dialogue){.reception = dialogue->reception};
}

static int refuse_speech(struct error *error)
{
    return error_set(error, EINVAL, "the peer does not speak perfd's protocol");
}

static int check_header(const struct dialogue *dialogue, const uint8_t *header, struct error *error)
{
    uint8_t kind = packet_kind(header);
    size_t size = packet_body_size(header);

    if (!dialogue->is_admitted)
        return kind == PACKET(HELLO) && size <= PACKET_HELLO_MAX ? 0 : refuse_speech(error);
    if (dialogue->shelf ? kind != PACKET(FRAME) && kind != PACKET(FLUSH) : kind != PACKET(OPEN))
        return error_set(error, EINVAL, "a packet of kind %u is out of place", kind);
    if (size > PACKET_BODY_MAX)
        return error_set(error, EINVAL, "a packet of %zu bytes is past the limit of %zu", size,
                         PACKET_BODY_MAX);
    return 0;
}

static int admit(struct dialogue *dialogue, const Perfd__Collector__V1__Hello *hello,
                 struct error *error)
{
    struct reception *reception = dialogue->reception;
    size_t length = strlen(reception->token);

    if (strlen(hello->token) != length ||
        CRYPTO_memcmp(hello->token, reception->token, length) != 0)
        return error_set(error, EINVAL,
                         "the token is wrong; use this collector's present collector.conf");
    if (hello->version != PACKET_VERSION)
        return error_set(error, EINVAL,
                         "the sender has version %u of the protocol, and the collector %u; update "
                         "the older perfd",
                         hello->version, PACKET_VERSION);
    dialogue->is_admitted = true;
    if (++reception->sender_count > reception->senders_max)
        return error_set(
            error, EBUSY,
            "the collector has its %zu senders; raise its --max-senders and `ulimit -n`",
            reception->senders_max);
    return 0;
}

static int take_hello(struct dialogue *dialogue, const uint8_t *body, size_t size,
                      struct error *error)
{
    Perfd__Collector__V1__Hello *hello = perfd__collector__v1__hello__unpack(NULL, size, body);

    if (!hello)
        return refuse_speech(error);

    int result = admit(dialogue, hello, error);
    perfd__collector__v1__hello__free_unpacked(hello, NULL);
    return result;
}

static int give_receipt(struct dialogue *dialogue, const char *folder, packet_buffer *replies,
                        struct error *error)
{
    Perfd__Collector__V1__Receipt receipt = PERFD__COLLECTOR__V1__RECEIPT__INIT;

    int result = shelf_sync(dialogue->shelf, &receipt.next, error);
    if (result < 0)
        return result;
    receipt.folder = (char *)folder;
    packet_add_message(replies, PACKET(RECEIPT), &receipt.base);
    return 0;
}

static int take_open(struct dialogue *dialogue, const uint8_t *body, size_t size,
                     packet_buffer *replies, struct error *error)
{
    Perfd__Collector__V1__Open *open = perfd__collector__v1__open__unpack(NULL, size, body);

    if (!open)
        return refuse_speech(error);

    const struct depot_request request = {open->name, open->first_frame.data, open->first_frame.len,
                                          open->resend_from};
    int result = depot_open(dialogue->reception->depot, &request, &dialogue->shelf, error);
    perfd__collector__v1__open__free_unpacked(open, NULL);
    return result ?: give_receipt(dialogue, shelf_folder(dialogue->shelf), replies, error);
}

static int take_packet(struct dialogue *dialogue, const uint8_t *header, packet_buffer *replies,
                       struct error *error)
{
    const uint8_t *body = header + PACKET_HEADER_SIZE;
    size_t size = packet_body_size(header);

    switch (packet_kind(header)) {
    case PACKET(HELLO):
        return take_hello(dialogue, body, size, error);
    case PACKET(OPEN):
        return take_open(dialogue, body, size, replies, error);
    case PACKET(FRAME):
        return shelf_add(dialogue->shelf, body, size, error);
    default:
        /* Else one peer could fill a turn with syncs. */
        if (dialogue->has_flushed)
            return error_set(error, EINVAL, "the sender does not wait for its receipts");
        dialogue->has_flushed = true;
        return give_receipt(dialogue, "", replies, error);
    }
}

int dialogue_take(struct dialogue *dialogue, const uint8_t *bytes, size_t size,
                  packet_buffer *replies, struct error *error)
{
    Perfd__Collector__V1__Refusal refusal = PERFD__COLLECTOR__V1__REFUSAL__INIT;
    size_t taken = 0;
    int result = 0;

    dialogue->has_flushed = false;
    while (result == 0 && size - taken >= PACKET_HEADER_SIZE) {
        const uint8_t *header = bytes + taken;
        size_t packet_size = PACKET_HEADER_SIZE + packet_body_size(header);

        result = check_header(dialogue, header, error);
        if (result < 0 || packet_size > size - taken)
            break;
        result = take_packet(dialogue, header, replies, error);
        taken += packet_size;
    }
    if (result == 0)
        return (int)taken;
    refusal.reason = error->text;
    refusal.may_pass = result != -EINVAL;
    packet_add_message(replies, PACKET(REFUSAL), &refusal.base);
    return result;
}
