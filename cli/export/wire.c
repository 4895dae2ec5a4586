/* The parts of the protobuf writer that need not be inline. */
#include "cli/export/wire.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "shared/util/memory.h"

void wire_finish(struct wire *wire)
{
    free(wire->bytes);
    *wire = (struct wire){0};
}

void wire_grow(struct wire *wire, size_t more)
{
    wire->capacity = 2 * (wire->size + more);
    wire->bytes = memory_resize(wire->bytes, wire->capacity, 1);
}

/* wire_open() left room for one byte. */
void wire_put_long_length(struct wire *wire, size_t start)
{
    uint8_t length[WIRE_VARINT_MAX];
    size_t content_size = wire->size - start;
    size_t length_size = wire_encode(length, content_size);

    wire_reserve(wire, length_size);
    memmove(wire->bytes + start - 1 + length_size, wire->bytes + start, content_size);
    memcpy(wire->bytes + start - 1, length, length_size);
    wire->size += length_size - 1;
}

static void put_bytes(struct wire *wire, const void *bytes, size_t size)
{
    memcpy(wire_reserve(wire, size), bytes, size);
    wire->size += size;
}

void wire_fixed64(struct wire *wire, uint32_t field, uint64_t number)
{
    uint64_t stored = htole64(number);

    wire_varint(wire, field << 3 | WIRE_FIXED64);
    put_bytes(wire, &stored, sizeof(stored));
}

void wire_double(struct wire *wire, uint32_t field, double number)
{
    uint64_t bits;

    memcpy(&bits, &number, sizeof(bits));
    wire_fixed64(wire, field, bits);
}

void wire_bytes(struct wire *wire, uint32_t field, const void *bytes, size_t size)
{
    wire_varint(wire, field << 3 | WIRE_DELIMITED);
    wire_varint(wire, size);
    put_bytes(wire, bytes, size);
}

void wire_text(struct wire *wire, uint32_t field, const char *text)
{
    wire_bytes(wire, field, text, strlen(text));
}
