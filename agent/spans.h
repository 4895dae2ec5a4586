/*
 * Spans: timers that may overlap, and may be stopped by another thread. See struct tally_span.
 * A thread that is passed is the caller, marked busy.
 */
#pragma once

#include "agent/stack.h"

/* Takes the next span of the segment, for a caller that keeps it. Null past the cap. */
struct tally_span *spans_add_tally(uint32_t name, uint32_t *index);

/* Returns a ticket, never 0, that stops this start alone. With no `thread`, it is only counted. */
uint64_t spans_start(struct thread *thread, uint32_t name, struct call *call);
/* Returns false, and changes nothing, if the span does not run. `thread` may be null. */
bool spans_stop(struct thread *thread, uint64_t ticket);

/* How many spans have stopped, and are still on their threads' paths. */
extern AGENT_HIDDEN _Atomic uint32_t spans_unsettled;
/* Takes this thread's off its path. */
void spans_settle(struct thread *thread);

/*
 * These two enclose the closing of a span's frame. The first returns whether the span has stopped,
 * and if so sets `now` to that time. If it has not, it goes on with no path, or under another.
 */
bool spans_hold(uint64_t key, uint64_t *now);
void spans_let_go(uint64_t key, uint64_t now, bool leaves_path);

void spans_forget_parent(void);
