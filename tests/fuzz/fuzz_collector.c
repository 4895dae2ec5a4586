/*
 * Any bytes from a peer leave nothing in the collector's folder but undamaged files of recordings,
 * and nothing at all without the token.
 *
 * Checksums would stop every mutation, so an input is a script. Each step has a byte for its kind,
 * a byte for its size, and that many bytes, which some kinds wrap into a sound frame or packet.
 */
#include <assert.h>
#include <ftw.h>
#include <sys/stat.h>

#include "daemon/collector/dialogue.h"
#include "shared/util/text.h"
#include "tests/unit/draft.h"

#define TOKEN "token of the fuzzer, which comparisons do not give away"

enum step {
    STEP_BYTES,
    STEP_PACKET,
    STEP_HELLO,
    STEP_OPEN,
    STEP_FRAME,
    STEP_FLUSH,
    STEP_DELIVER, /* What has gathered arrives; so packets come in any pieces. */
    STEP_RECONNECT,
    STEP_COUNT,
};

struct peer {
    struct dialogue dialogue;
    packet_buffer input;
    bool is_over;
};

static size_t file_count;

static void add_open(packet_buffer *input, const uint8_t *data, size_t size)
{
    char *name = text_format("%.*s%s", (int)size, (const char *)data, size % 4 ? ".perfd" : "");
    char *host = text_format("%.*s", (int)(size / 2), (const char *)data + size / 2);
    Perfd__Collector__V1__Open open = PERFD__COLLECTOR__V1__OPEN__INIT;
    Perfd__V1__Recording recording = PERFD__V1__RECORDING__INIT;
    Perfd__V1__Node node = PERFD__V1__NODE__INIT;
    struct draft first = {0};

    node.host = host;
    node.job_key = input->count % 2 ? "one" : "other";
    recording.n_nodes = 1;
    recording.nodes = (Perfd__V1__Node *[]){&node};
    draft_add_message(&first, FRAME_CHECKPOINT, FRAME_FIRST | FRAME_LAST, &recording);
    open.name = name;
    open.first_frame = (ProtobufCBinaryData){first.bytes.count, first.bytes.items};
    open.resend_from = size;
    packet_add_message(input, PACKET(OPEN), &open.base);
    array_finish(&first.bytes);
    free(name);
    free(host);
}

static void add_frame(packet_buffer *input, const uint8_t *data, size_t size)
{
    struct draft draft = {.sequence = size ? data[0] : UINT64_MAX};

    draft_add_frame(&draft, FRAME_UPDATE, 0, data, size);
    if (!draft.bytes.items)
        abort();
    memcpy(packet_add(input, PACKET(FRAME), draft.bytes.count), draft.bytes.items,
           draft.bytes.count);
    array_finish(&draft.bytes);
}

static void deliver(struct peer *peer)
{
    packet_buffer *input = &peer->input;
    packet_buffer replies = {0};
    struct error error = {""};

    if (peer->is_over || !input->count)
        return;

    /* A copy of the exact size lets the sanitizer see a read past its end. */
    uint8_t *bytes = memory_copy(input->items, input->count);
    int taken = dialogue_take(&peer->dialogue, bytes, input->count, &replies, &error);
    peer->is_over = taken < 0;
    assert(!peer->is_over || (*error.text && replies.count));
    assert(!strstr(error.text, TOKEN));
    if (taken >= 0) {
        input->count -= (size_t)taken;
        memcpy(input->items, bytes + taken, input->count);
        assert(input->count < PACKET_HEADER_SIZE + (peer->dialogue.is_admitted ? PACKET_BODY_MAX
                                                                               : PACKET_HELLO_MAX));
    }
    array_finish(&replies);
    free(bytes);
}

static void take_step(struct peer *peer, uint8_t kind, const uint8_t *data, size_t size)
{
    Perfd__Collector__V1__Hello hello = PERFD__COLLECTOR__V1__HELLO__INIT;
    packet_buffer *input = &peer->input;

    switch (kind % STEP_COUNT) {
    case STEP_BYTES:
        for (size_t i = 0; i < size; i++)
            array_append(input, data[i]);
        break;
    case STEP_PACKET:
        memcpy(packet_add(input, kind / STEP_COUNT % 8, size), data, size);
        break;
    case STEP_HELLO:
        hello.version = PACKET_VERSION;
        hello.token = TOKEN;
        packet_add_message(input, PACKET(HELLO), &hello.base);
        break;
    case STEP_OPEN:
        add_open(input, data, size);
        break;
    case STEP_FRAME:
        add_frame(input, data, size);
        break;
    case STEP_FLUSH:
        packet_add(input, PACKET(FLUSH), 0);
        break;
    case STEP_DELIVER:
        deliver(peer);
        break;
    default:
        deliver(peer);
        dialogue_finish(&peer->dialogue);
        peer->is_over = false;
        input->count = 0;
    }
}

/* The depot lies one level down, so that an escape would be seen. */
static int check_and_remove(const char *path, const struct stat *status, UNUSED int kind,
                            struct FTW *walk)
{
    struct store_reader *reader = NULL;
    struct error error;

    assert(walk->level != 1 || text_ends_with(path, "/depot"));
    assert(walk->level != 2 ||
           (S_ISDIR(status->st_mode) && text_ends_with(path, STORE_FOLDER_SUFFIX)));
    if (walk->level > 2) {
        assert(walk->level == 3 && text_ends_with(path, STORE_FILE_SUFFIX));
        store_reader_open(path, &reader, &error);
        assert(reader && store_reader_health(reader).whole_frames > 0 &&
               store_reader_health(reader).skipped_bytes == 0);
        store_reader_close(reader);
        file_count++;
    }
    return remove(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reception reception = {.token = TOKEN, .senders_max = 1};
    struct peer peer = {.dialogue.reception = &reception};
    char folder[] = "/dev/shm/perfd-fuzz-XXXXXX";
    bool has_token = memmem(data, size, TOKEN, strlen(TOKEN)) != NULL;
    struct error error;

    char *path = text_format("%s/depot", (char *)memory_check(mkdtemp(folder)));
    if (depot_create(path, true, &reception.depot, &error) < 0)
        abort();
    for (size_t at = 0, length; at + 2 <= size; at += 2 + length) {
        length = MIN(data[at + 1], size - at - 2);
        has_token |= data[at] % STEP_COUNT == STEP_HELLO;
        take_step(&peer, data[at], data + at + 2, length);
    }
    take_step(&peer, STEP_RECONNECT, data, 0);
    assert(reception.sender_count == 0);
    depot_destroy(reception.depot);
    file_count = 0;
    nftw(folder, check_and_remove, 8, FTW_DEPTH | FTW_PHYS);
    assert(has_token || file_count == 0);
    array_finish(&peer.input);
    free(path);
    return 0;
}
