/*
 * Polls that found nothing, such as most calls of MPI_Test. Once the budget has taken them off the
 * timeline, a run of them leaves one record, and a poll that finds something is listed after all.
 */
#pragma once

#include "agent/thread.h"

/* The open call is a poll, and is about to be left. */
void polls_note_end(struct thread *thread);

/* Writes the records of the runs so far. */
void polls_flush(struct thread *thread, uint64_t ticks);

/* The open call is about to make a record. Puts it and the runs before it on the timeline. */
void polls_list_open_call(struct thread *thread);
