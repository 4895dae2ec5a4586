/* The buffer that the kernel writes a perf event's records to. */
#pragma once

#include <linux/perf_event.h>

#include "daemon/recorder.h"

/* No record is longer. */
#define PERF_RECORD_SIZE_MAX 65536

struct perf_buffer {
    int fd;
    struct perf_event_mmap_page *page;
    uint8_t *data;
    size_t size;
    uint64_t listed; /* Up to here its records have been listed. */
    uint64_t glanced;
    size_t bytes_after_time; /* At the end of a record that is no sample. */
    bool is_shared;          /* It belongs to a CPU, and inherited events write to it. */
};

struct perf_record {
    uint64_t time_ns;
    uint64_t position;
    struct perf_buffer *buffer;
};

typedef ARRAY(struct perf_record) perf_record_list;

/* Takes over the descriptor. */
int perf_buffer_create(int fd, size_t size, struct perf_buffer **created);
void perf_buffer_destroy(struct perf_buffer *buffer);

/* Does it hold a record that is no sample, such as one of a new process or mapping? */
bool perf_buffer_has_news(struct perf_buffer *buffer);

/* Appends the records up to this time. Returns how many bytes of the buffer are free. */
size_t perf_buffer_list(struct perf_buffer *buffer, uint64_t horizon_ns, perf_record_list *records);
/* Returns the record in one piece, which may lie in `scratch`. */
const struct perf_event_header *perf_record_read(const struct perf_record *record, void *scratch);
/* Gives the listed records' room back to the kernel. */
void perf_buffer_release(struct perf_buffer *buffer);
