/*
 * The buffers that CUPTI fills. Each is a block of its own from malloc, and is not touched while
 * CUPTI has it, so a tool that takes over unnoticed may free one as if it were its own.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/cuda/library.h"

struct pool_buffer {
    uint8_t *records;
    size_t bytes;
};

void pool_start(void);

/* CUPTI's two callbacks. They run on any thread, and never wait for the daemon. */
void pool_lend(uint8_t **buffer, size_t *size, size_t *records_max);
void pool_take_back(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                    size_t valid_size);

/* Returns false at the deadline, which is on CLOCK_MONOTONIC, or after pool_wake(). */
bool pool_await_filled(struct pool_buffer *buffer, uint64_t deadline_ns);
void pool_wake(void);
void pool_release(const struct pool_buffer *buffer);

/* Waits, for a few seconds at most, until every filled buffer has been released. */
void pool_await_idle(void);

/* From here on, what CUPTI returns is not read. */
void pool_close(void);
void pool_forget_parent(void);

size_t pool_count_lent(void);
uint64_t pool_count_returned(void);

/* Whether a CUPTI that cannot be refused a buffer has taken far more than its share. */
bool pool_is_overdrawn(void);

/* The records that were thrown away since the last call, because too many buffers waited. */
uint64_t pool_take_discarded(void);
