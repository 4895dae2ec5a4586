/* What perf_event's records mean for the job: samples, mappings, threads and processes. */
#pragma once

#include <linux/perf_event.h>

#include "daemon/sources/sample/sampler.h"

/* What records_take() expects of every event, and of those that sample. */
#define RECORD_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define RECORD_SAMPLE_FIELDS (RECORD_FIELDS | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* Records must come in the order of their times. Returns how many the kernel says it has lost. */
uint64_t records_take(struct sampler *sampler, const struct perf_event_header *header,
                      uint64_t time_ns);

/* Whose a PERF_RECORD_SAMPLE is. */
pid_t records_sampled_pid(const struct perf_event_header *header);
