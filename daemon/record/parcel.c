/* Filling parcels, and queueing them. */
#include "daemon/record/parcel.h"

#include "shared/util/memory.h"

/* A field's number and a row's size, in front of the row. */
#define ROW_PREFIX_MAX 5

struct parcel *parcel_create(struct frame_header header)
{
    struct parcel *parcel = memory_new(1, sizeof(*parcel));

    parcel->header = header;
    parcel->message = memory_resize(NULL, FRAME_MESSAGE_MAX, 1);
    return parcel;
}

void parcel_destroy(struct parcel *parcel)
{
    if (!parcel)
        return;
    array_finish(&parcel->shares);
    free(parcel->message);
    free(parcel);
}

bool parcel_add(struct parcel *parcel, uint32_t field_number, void *row)
{
    size_t size = protobuf_c_message_get_packed_size(row);
    uint8_t *end = parcel->message + parcel->header.message_size;

    if (parcel->header.message_size + ROW_PREFIX_MAX + size > FRAME_MESSAGE_MAX)
        return false;
    end = parcel_put_number(end, field_number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    end = parcel_put_number(end, size);
    end += protobuf_c_message_pack(row, end);
    parcel->header.message_size = (uint32_t)(end - parcel->message);
    return true;
}

void parcel_queue_push(struct parcel_queue *queue, struct parcel *parcel)
{
    parcel->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = parcel;
    queue->last = parcel;
    queue->bytes += parcel->header.message_size;
}

struct parcel *parcel_queue_pop(struct parcel_queue *queue)
{
    struct parcel *parcel = queue->first;

    if (parcel) {
        queue->first = parcel->next;
        queue->bytes -= parcel->header.message_size;
    }
    return parcel;
}
