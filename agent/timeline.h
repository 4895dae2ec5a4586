/* Writing to a thread's ring when there may be no room. */
#pragma once

#include "agent/thread.h"

/* `from` is the node that the thread is in before the event. */
void timeline_add(struct thread *thread, enum ring_type type, uint32_t node, uint32_t from,
                  uint64_t ticks);

/* Says which path is open. This is no event, so it is not counted if there is no room. */
void timeline_restate(struct thread *thread, uint64_t ticks);

void timeline_add_long(struct thread *thread, enum ring_kind kind, const uint64_t *payload,
                       uint32_t words, uint64_t ticks);
