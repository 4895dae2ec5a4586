/*
 * Turns the wake-ups of a watch's buffers into drains. The kernel wakes for each half of a buffer
 * that it writes, however empty that is by then, so on a large node it would wake all the time.
 */
#pragma once

#include "daemon/recorder.h"

struct wakeup;

/* Returns null, with errno set, if it has no descriptor. */
struct wakeup *wakeup_create(struct recorder *recorder);
void wakeup_destroy(struct wakeup *wakeup);

/* Listens to an event until it is closed. One thread takes `fill_ns` to fill its buffer. */
void wakeup_add(struct wakeup *wakeup, int fd, uint64_t fill_ns);

/* Comes before the buffers are read. */
void wakeup_begin_drain(struct wakeup *wakeup, uint64_t horizon_ns, size_t buffer_count);
