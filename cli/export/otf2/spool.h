/*
 * Sorts events by location, through one temporary file.
 *
 * The OTF2 library keeps a descriptor and megabytes for each location that is being written, and
 * cannot take one up again. So events wait here, and locations are written one at a time.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared/store/events.h"
#include "shared/util/array.h"

struct spool_entry {
    uint64_t time_ns;
    uint32_t kind;
    uint32_t count;
    uint64_t values[EVENT_VALUES_MAX + 1]; /* When it is read, zeros follow the count. */
};

struct spool {
    int fd;
    int code; /* The errno of its first failure. */
    uint64_t size_bytes;
};

struct spool_block {
    uint64_t offset;
    uint32_t size_bytes;
};

/* One location's entries. All zeros is an empty one. */
struct spool_queue {
    ARRAY(struct spool_block) blocks;
    ARRAY(uint8_t) tail;
    uint64_t time_ns;
    uint64_t count;
};

void spool_put(struct spool *spool, struct spool_queue *queue, const struct spool_entry *entry);

/* Hands over the entries in order until `take` returns false, and empties the queue. */
void spool_drain(struct spool *spool, struct spool_queue *queue,
                 bool (*take)(void *context, const struct spool_entry *entry), void *context);
void spool_queue_finish(struct spool_queue *queue);

/* Gives the room back. Every queue must be empty. */
void spool_clear(struct spool *spool);
