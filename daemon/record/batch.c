/* Finds a chunk's columns through protobuf-c's description of it. */
#include "daemon/record/batch.h"

#include <stdlib.h>

#include "shared/util/macros.h"
#include "shared/util/memory.h"

/* No column has wider values. */
#define VALUE_SIZE_MAX 8

static void *member(const struct batch *batch, unsigned offset)
{
    return (char *)batch->chunk + offset;
}

static void *member_by_name(const struct batch *batch, const char *name)
{
    return member(
        batch,
        protobuf_c_message_descriptor_get_field_by_name(batch->chunk->descriptor, name)->offset);
}

void batch_init(struct batch *batch, void *chunk, const ProtobufCMessageDescriptor *type,
                size_t capacity)
{
    *batch = (struct batch){.chunk = chunk, .capacity = capacity};
    protobuf_c_message_init(type, chunk);
    for (unsigned i = 0; i < type->n_fields; i++) {
        if (type->fields[i].label == PROTOBUF_C_LABEL_REPEATED)
            *(void **)member(batch, type->fields[i].offset) =
                memory_resize(NULL, capacity, VALUE_SIZE_MAX);
    }
    batch->first_ns = member_by_name(batch, "start_ns");
    batch->delta_ns = *(int64_t **)member_by_name(batch, "delta_ns");
}

void batch_finish(struct batch *batch)
{
    const ProtobufCMessageDescriptor *type = batch->chunk->descriptor;

    for (unsigned i = 0; i < type->n_fields; i++) {
        if (type->fields[i].label == PROTOBUF_C_LABEL_REPEATED)
            free(*(void **)member(batch, type->fields[i].offset));
    }
}

size_t batch_add(struct batch *batch, uint64_t start_ns, uint64_t end_ns)
{
    if (batch->count == 0) {
        *batch->first_ns = batch->last_ns = batch->end_ns = end_ns;
        batch->start_ns = start_ns;
    }
    batch->delta_ns[batch->count] = (int64_t)(end_ns - batch->last_ns);
    batch->last_ns = end_ns;
    batch->start_ns = MIN(batch->start_ns, start_ns);
    batch->end_ns = MAX(batch->end_ns, end_ns);
    return batch->count++;
}

void batch_seal(struct batch *batch)
{
    const ProtobufCMessageDescriptor *type = batch->chunk->descriptor;

    for (unsigned i = 0; i < type->n_fields; i++) {
        if (type->fields[i].label == PROTOBUF_C_LABEL_REPEATED)
            *(size_t *)member(batch, type->fields[i].quantifier_offset) = batch->count;
    }
    batch->count = 0;
}
