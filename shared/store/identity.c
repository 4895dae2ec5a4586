/* Takes the job and the host from a first frame. */
#include "shared/store/identity.h"

#include <errno.h>

#include "proto/perfd.pb-c.h"
#include "shared/store/frame.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

int store_identify(const uint8_t *bytes, size_t size, struct store_identity *identity)
{
    struct frame_header header;

    *identity = (struct store_identity){0};
    if (size < FRAME_HEADER_SIZE)
        return -ENODATA;
    if (frame_decode_header(bytes, &header) < 0 || header.sequence != 0)
        return -EBADMSG;
    if (size < FRAME_HEADER_SIZE + header.payload_size)
        return -ENODATA;

    struct frame_codec *codec = frame_codec_create();
    uint8_t *message = memory_resize(NULL, FRAME_MESSAGE_MAX, 1);
    Perfd__V1__Recording *recording =
        frame_decode_payload(codec, &header, bytes + FRAME_HEADER_SIZE, message) == 0
            ? perfd__v1__recording__unpack(NULL, header.message_size, message)
            : NULL;

    if (recording && recording->n_nodes)
        *identity = (struct store_identity){text_copy(recording->nodes[0]->job_key),
                                            text_copy(recording->nodes[0]->host)};
    if (recording)
        perfd__v1__recording__free_unpacked(recording, NULL);
    free(message);
    frame_codec_destroy(codec);
    return identity->job_key ? 0 : -EBADMSG;
}

void store_identity_finish(struct store_identity *identity)
{
    free(identity->job_key);
    free(identity->host);
    *identity = (struct store_identity){0};
}
