/*
 * A thread's readings of the meters, summed for each path. These functions are for a thread whose
 * `readings` is set. Its nodes are all careful, so the hot path knows nothing of them.
 */
#pragma once

#include "agent/thread.h"

/*
 * Sets `readings` if the thread has meters to read. It may load libraries, so it waits for the
 * thread's first call that is not I/O: libc reads files and allocates while it holds its own locks.
 */
void readings_start(struct thread *thread);
void readings_stop(struct thread *thread);

/* Reads the meters for a call that begins, if that is its turn, and then sets FRAME_READ. */
void readings_enter(struct thread *thread, struct frame *frame);
/* The same, for a call that began elsewhere and goes on here. */
void readings_resume(struct thread *thread, struct frame *frame);
void readings_leave(struct thread *thread, const struct frame *frame);

/* A reading at the edge of a pause keeps what came before it apart from what follows. */
void readings_take(struct thread *thread);

/* Returns what the readings since the last call have cost, in the segment's units. */
uint64_t readings_take_cost(struct thread *thread);
/* Chooses how often each node is read, from its calls in a time that has earned this much. */
void readings_review(struct thread *thread, uint64_t earned);
