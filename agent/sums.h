/* A thread's keyed sums: messages by peer, and counters by name, for each path. */
#pragma once

#include "agent/thread.h"

void sums_init(struct thread *thread);

/* Adds one that sums_find() does not know, and returns its index. There must be room. */
uint32_t sums_add(struct thread *thread, enum sum_kind kind, uint32_t node, uint64_t key);

/* Finds or adds the sum for the open path. Past the cap, that is one with neither path nor key. */
struct tally_sum *sums_find(struct thread *thread, enum sum_kind kind, uint64_t key);
/* The same, for any node. */
struct tally_sum *sums_find_at(struct thread *thread, enum sum_kind kind, uint64_t key,
                               uint32_t node);
