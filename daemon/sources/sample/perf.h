/* Samples through perf_event, which also reports the job's tasks and mappings. */
#pragma once

#include "daemon/sources/sample/sampler.h"

struct perf;

/* Unless the options ask for samples, the events only follow the job. */
int perf_create(struct sampler *sampler, struct perf **created, struct error *reason);
void perf_destroy(struct perf *perf);

/* If it succeeds without making the process `followed`, it says what that costs. */
int perf_join(struct perf *perf, struct process *process, struct error *reason);
void perf_drain(struct perf *perf, uint64_t horizon_ns);
/* What is new must be looked up while its process and its files are still there. */
bool perf_has_news(struct perf *perf);
void perf_snapshot(struct perf *perf);
void perf_remove_thread(struct perf *perf, struct thread *thread);
