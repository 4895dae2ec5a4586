/*
 * Writes the fields of protobuf messages one by one. protobuf-c packs only whole messages, and a
 * trace or a profile is a single one that may be larger than memory.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "shared/util/macros.h"

#define WIRE_VARINT_MAX 10

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_DELIMITED = 2,
};

/* All zeros is an empty one. Its owner may take the bytes whenever no message is open. */
struct wire {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
};

void wire_finish(struct wire *wire);
void wire_grow(struct wire *wire, size_t more);
void wire_put_long_length(struct wire *wire, size_t start);

static inline uint8_t *wire_reserve(struct wire *wire, size_t more)
{
    if (UNLIKELY(wire->capacity - wire->size < more))
        wire_grow(wire, more);
    return wire->bytes + wire->size;
}

/* Returns the number of bytes. */
static inline size_t wire_encode(uint8_t *bytes, uint64_t number)
{
    size_t size = 0;

    for (; number >= 0x80; number >>= 7)
        bytes[size++] = (uint8_t)(number | 0x80);
    bytes[size] = (uint8_t)number;
    return size + 1;
}

/* A number with no key, as in a packed field. */
static inline void wire_varint(struct wire *wire, uint64_t number)
{
    size_t size = wire_encode(wire_reserve(wire, WIRE_VARINT_MAX), number);

    wire->size += size;
}

static inline void wire_number(struct wire *wire, uint32_t field, uint64_t number)
{
    wire_varint(wire, field << 3 | WIRE_VARINT);
    wire_varint(wire, number);
}

void wire_fixed64(struct wire *wire, uint32_t field, uint64_t number);
void wire_double(struct wire *wire, uint32_t field, double number);
void wire_bytes(struct wire *wire, uint32_t field, const void *bytes, size_t size);
void wire_text(struct wire *wire, uint32_t field, const char *text);

/* Opens a nested message or a packed field. Returns what wire_close() needs. */
static inline size_t wire_open(struct wire *wire, uint32_t field)
{
    wire_varint(wire, field << 3 | WIRE_DELIMITED);
    wire_varint(wire, 0);
    return wire->size;
}

static inline void wire_close(struct wire *wire, size_t start)
{
    if (LIKELY(wire->size - start < 0x80))
        wire->bytes[start - 1] = (uint8_t)(wire->size - start);
    else
        wire_put_long_length(wire, start);
}
