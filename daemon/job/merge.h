/* Joins samples with the measured calls that were open when they were taken. */
#pragma once

#include "daemon/job/tasks.h"

/* Holds a sample until its thread's ring has been drained past it. They must come in order. */
void merge_add_sample(struct thread *thread, struct pending_sample sample);

static inline uint64_t merge_next_sample_ns(const struct thread *thread)
{
    return thread->merged_count < thread->pending.count
               ? thread->pending.items[thread->merged_count].time_ns
               : UINT64_MAX;
}

/* When the oldest waiting sample or spell is due, or UINT64_MAX. */
static inline uint64_t merge_next_ns(const struct thread *thread)
{
    return MIN(merge_next_sample_ns(thread), spells_next_ns(thread->spells));
}

/* Credits the samples and spells up to this time to the path that the thread is in now. */
void merge_until(struct thread *thread, uint64_t time_ns);

/* Credits time that the kernel accounted, and that no sample stands for. */
void merge_add_kernel_time(struct thread *thread, uint64_t time_ns, uint64_t cpu_ns);
