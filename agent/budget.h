/* Keeping the cost of measuring a thread within the budget. */
#pragma once

#include "agent/thread.h"

#define BUDGET_REVIEW_WORDS 16384

void budget_init(struct thread *thread);

/* Thins the costliest nodes if the budget is spent, and restores those that have cooled. */
void budget_review(struct thread *thread, uint64_t ticks);

/* Makes a review due, unless the tree is too large to walk this often. */
void budget_hasten_review(struct thread *thread);

/* For a thinned node's timed call: picks the next one, and returns this one's weight. */
uint64_t budget_take_turn(struct thread *thread, uint32_t node, uint64_t calls);
