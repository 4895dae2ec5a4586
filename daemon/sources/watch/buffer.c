/* Maps a perf buffer, and walks its records. */
#include "daemon/sources/watch/buffer.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shared/util/memory.h"

/* A sample starts with the header, the pid and tid, and the time. */
#define SAMPLE_TIME_OFFSET 16

int perf_buffer_create(int fd, size_t size, struct perf_buffer **created)
{
    size_t page_bytes = (size_t)getpagesize();
    void *page = mmap(NULL, page_bytes + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (page == MAP_FAILED) {
        int code = errno;

        close(fd);
        return -code;
    }

    struct perf_buffer *buffer = *created = memory_new(1, sizeof(*buffer));
    *buffer = (struct perf_buffer){fd, page, (uint8_t *)page + page_bytes, size, .listed = 0};
    return 0;
}

void perf_buffer_destroy(struct perf_buffer *buffer)
{
    if (!buffer)
        return;
    munmap(buffer->page, (size_t)getpagesize() + buffer->size);
    close(buffer->fd);
    free(buffer);
}

/* Records are made of whole words, so no word is split by the buffer's end. */
static const void *word_at(const struct perf_buffer *buffer, uint64_t position)
{
    return buffer->data + (position & (buffer->size - 1));
}

static uint64_t read_head(const struct perf_buffer *buffer)
{
    /* Pairs with the kernel's barrier between a record and the head. */
    return __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);
}

bool perf_buffer_has_news(struct perf_buffer *buffer)
{
    uint64_t head = read_head(buffer);

    for (buffer->glanced = MAX(buffer->glanced, buffer->listed); buffer->glanced < head;) {
        const struct perf_event_header *header = word_at(buffer, buffer->glanced);

        if (header->type != PERF_RECORD_SAMPLE)
            return true;
        buffer->glanced += header->size;
    }
    return false;
}

size_t perf_buffer_list(struct perf_buffer *buffer, uint64_t horizon_ns, perf_record_list *records)
{
    uint64_t head = read_head(buffer);
    size_t free_bytes = buffer->size - (size_t)(head - buffer->listed);

    while (buffer->listed < head) {
        const struct perf_event_header *header = word_at(buffer, buffer->listed);
        uint64_t time_offset = header->type == PERF_RECORD_SAMPLE
                                   ? SAMPLE_TIME_OFFSET
                                   : header->size - sizeof(uint64_t) - buffer->bytes_after_time;
        uint64_t time_ns = *(const uint64_t *)word_at(buffer, buffer->listed + time_offset);

        if (time_ns > horizon_ns)
            break;
        array_append(records, ((struct perf_record){time_ns, buffer->listed, buffer}));
        buffer->listed += MAX(header->size, sizeof(*header));
    }
    return free_bytes;
}

const struct perf_event_header *perf_record_read(const struct perf_record *record, void *scratch)
{
    const struct perf_buffer *buffer = record->buffer;
    const struct perf_event_header *header = word_at(buffer, record->position);
    size_t before_end = (size_t)(buffer->data + buffer->size - (const uint8_t *)header);

    if (header->size <= before_end)
        return header;
    memcpy(scratch, header, before_end);
    memcpy((char *)scratch + before_end, buffer->data, header->size - before_end);
    return scratch;
}

void perf_buffer_release(struct perf_buffer *buffer)
{
    /* Pairs with the kernel's read of the tail: the records must have been read before. */
    if (buffer->page->data_tail != buffer->listed)
        __atomic_store_n(&buffer->page->data_tail, buffer->listed, __ATOMIC_RELEASE);
}
