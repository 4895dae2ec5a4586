/* What the parts of a watch share. */
#pragma once

#include "daemon/sources/watch/wakeup.h"
#include "daemon/sources/watch/watch.h"

struct watch {
    struct recorder *recorder;
    struct watch_plan plan;
    int64_t clock_offset_ns;
    struct wakeup *wakeup; /* Null until there is a buffer. */

    ARRAY(struct perf_buffer *) cpus; /* Null for one that is offline. */
    ARRAY(int) inherited_fds;
    size_t earlier_fd_count;             /* Before the last process. */
    struct map thread_events;            /* By the thread's address. */
    ARRAY(struct perf_buffer *) buffers; /* The CPUs' and the threads'. */
    uint64_t told_lost_count;            /* As the records say. */
    uint64_t read_lost_count;
    uint64_t closed_lost_count;
    bool has_overflowed;

    perf_record_list records;
    uint64_t scratch[PERF_RECORD_SIZE_MAX / sizeof(uint64_t)];
};

/* How many of an event's records were lost, or 0 if the kernel does not tell. */
uint64_t watch_read_lost(const struct watch *watch, int fd);
