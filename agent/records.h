/* Getting hold of the thread for an event that is neither an enter nor a leave. */
#pragma once

#include "agent/process.h"
#include "agent/thread.h"

/* Returns the thread, marked busy; or null during a pause, or if the event is lost and counted. */
static inline struct thread *records_acquire(uintptr_t stack_pointer)
{
    if (!process_ready() || process.segment.header->pause.state & PAUSE_REASONS)
        return NULL;

    struct thread *thread = thread_acquire(stack_pointer);
    if (!thread)
        process.segment.header->lost_records++;
    return thread;
}
