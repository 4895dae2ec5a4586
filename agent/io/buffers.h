/*
 * Counts a stream's bytes where its buffer meets the kernel. No wrapper could: putc_unlocked is
 * inlined, exit flushes, a fork copies what is pending, and libc calls itself directly. But glibc
 * reads, writes and closes every stream through tables of functions, and those are redirected here.
 */
#pragma once

#include <stdio.h>

#include "agent/system.h"

/* The stdio call that a thread is in, which has the time of the transfers that it makes. */
struct stream_call {
    const FILE *stream; /* Null if there is none. */
    uint64_t key;       /* Of its last transfer, or 0. */
};

extern AGENT_HIDDEN AGENT_THREAD_LOCAL struct stream_call stream_call;

void buffers_watch(void);

/* Adds a note if the tables could not be redirected. */
void buffers_tell_of_failure(void);
