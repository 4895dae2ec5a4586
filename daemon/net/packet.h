/* The packets of proto/collector.proto. */
#pragma once

#include "proto/collector.pb-c.h"
#include "shared/store/frame.h"
#include "shared/util/array.h"

#define PACKET_VERSION 1
#define PACKET_HEADER_SIZE 4
#define PACKET_HELLO_MAX 2048
/* An OPEN holds a frame and a name. */
#define PACKET_BODY_MAX (FRAME_SIZE_MAX + 1024)

#define PACKET(name) PERFD__COLLECTOR__V1__PACKET__##name

typedef ARRAY(uint8_t) packet_buffer;

static inline uint8_t packet_kind(const uint8_t *header)
{
    return header[0];
}

static inline size_t packet_body_size(const uint8_t *header)
{
    return header[1] | (size_t)header[2] << 8 | (size_t)header[3] << 16;
}

/* Appends a header, and returns the room for its body. */
static inline uint8_t *packet_add(packet_buffer *buffer, uint8_t kind, size_t size)
{
    size_t start = buffer->count;
    uint8_t *header = array_resize(buffer, start + PACKET_HEADER_SIZE + size) + start;

    header[0] = kind;
    for (size_t i = 1; i < PACKET_HEADER_SIZE; i++, size >>= 8)
        header[i] = (uint8_t)size;
    return header + PACKET_HEADER_SIZE;
}

static inline void packet_add_message(packet_buffer *buffer, uint8_t kind,
                                      const ProtobufCMessage *message)
{
    protobuf_c_message_pack(message,
                            packet_add(buffer, kind, protobuf_c_message_get_packed_size(message)));
}
