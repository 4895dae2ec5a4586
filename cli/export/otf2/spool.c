/* Packs entries into blocks of variable-length numbers. */
#include "cli/export/otf2/spool.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/export/wire.h"
#include "shared/util/file.h"

#define BLOCK_BYTES (16 * KIB)
#define ENTRY_BYTES_MAX ((size_t)WIRE_VARINT_MAX * (EVENT_VALUES_MAX + 3))

static uint64_t take_number(const uint8_t **next, const uint8_t *end)
{
    uint64_t number = 0;

    for (unsigned shift = 0; *next < end && shift < 64; shift += 7) {
        uint8_t byte = *(*next)++;

        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

static void store_tail(struct spool *spool, struct spool_queue *queue)
{
    if (!spool->code)
        spool->code = -file_write(spool->fd, queue->tail.items, queue->tail.count);
    *array_push(&queue->blocks) =
        (struct spool_block){spool->size_bytes, (uint32_t)queue->tail.count};
    spool->size_bytes += queue->tail.count;
    queue->tail.count = 0;
}

void spool_put(struct spool *spool, struct spool_queue *queue, const struct spool_entry *entry)
{
    if (queue->tail.count + ENTRY_BYTES_MAX > BLOCK_BYTES)
        store_tail(spool, queue);

    size_t used = queue->tail.count;
    if (used + ENTRY_BYTES_MAX > queue->tail.capacity)
        array_resize(&queue->tail, used + ENTRY_BYTES_MAX);

    uint8_t *next = queue->tail.items + used;
    next += wire_encode(next, entry->kind << 4 | entry->count);
    next += wire_encode(next, entry->time_ns - queue->time_ns);
    for (uint32_t i = 0; i < entry->count; i++)
        next += wire_encode(next, entry->values[i]);
    queue->tail.count = (size_t)(next - queue->tail.items);
    queue->time_ns = entry->time_ns;
    queue->count++;
}

struct drain {
    bool (*take)(void *context, const struct spool_entry *entry);
    void *context;
    struct spool_entry entry;
};

static bool take_block(struct drain *drain, const uint8_t *next, size_t size_bytes)
{
    struct spool_entry *entry = &drain->entry;

    for (const uint8_t *end = next + size_bytes; next < end;) {
        uint32_t head = (uint32_t)take_number(&next, end);

        memset(entry->values, 0, sizeof(entry->values));
        entry->kind = head >> 4;
        entry->count = head & EVENT_VALUES_MAX;
        entry->time_ns += take_number(&next, end);
        for (uint32_t i = 0; i < entry->count; i++)
            entry->values[i] = take_number(&next, end);
        if (!drain->take(drain->context, entry))
            return false;
    }
    return true;
}

void spool_drain(struct spool *spool, struct spool_queue *queue,
                 bool (*take)(void *context, const struct spool_entry *entry), void *context)
{
    struct drain drain = {.take = take, .context = context};
    uint8_t bytes[BLOCK_BYTES];
    bool goes_on = !spool->code;

    for (size_t i = 0; goes_on && i < queue->blocks.count; i++) {
        const struct spool_block *block = &queue->blocks.items[i];
        ssize_t size = pread(spool->fd, bytes, block->size_bytes, (off_t)block->offset);

        if (size != (ssize_t)block->size_bytes)
            spool->code = size < 0 ? errno : EIO;
        goes_on = !spool->code && take_block(&drain, bytes, block->size_bytes);
    }
    if (goes_on && queue->tail.count)
        take_block(&drain, queue->tail.items, queue->tail.count);
    spool_queue_finish(queue);
}

void spool_queue_finish(struct spool_queue *queue)
{
    array_finish(&queue->blocks);
    array_finish(&queue->tail);
    *queue = (struct spool_queue){0};
}

void spool_clear(struct spool *spool)
{
    if (!spool->code && (ftruncate(spool->fd, 0) < 0 || lseek(spool->fd, 0, SEEK_SET) < 0))
        spool->code = errno;
    spool->size_bytes = 0;
}
