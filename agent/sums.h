/* A thread's keyed sums: messages by peer, and counters by name, for each path. */
#pragma once

#include "agent/thread.h"

void sums_init(struct thread *thread);

/* Finds or adds the sum for the open path. Past the cap, that is one with neither path nor key. */
struct tally_sum *sums_find(struct thread *thread, enum sum_kind kind, uint64_t key);
