/* What perf_event's records mean for the job: samples, mappings, threads and processes. */
#pragma once

#include "daemon/sources/sample/sampler.h"
#include "daemon/sources/watch/watch.h"

/* What records_take() expects of an event that samples. */
#define RECORD_SAMPLE_FIELDS (WATCH_FIELDS | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* Records must come in the order of their times. */
void records_take(struct sampler *sampler, const struct perf_event_header *header,
                  uint64_t time_ns);

/* Whose a PERF_RECORD_SAMPLE is. */
pid_t records_sampled_pid(const struct perf_event_header *header);
