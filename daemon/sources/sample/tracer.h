/* Samples through ptrace, on a thread of its own, where perf_event is forbidden. */
#pragma once

#include "daemon/sources/sample/sampler.h"

struct tracer;

int tracer_create(struct sampler *sampler, struct tracer **created, struct error *reason);
void tracer_destroy(struct tracer *tracer);

/* Takes in the samples, and tells the tracer which threads there are now. */
void tracer_drain(struct tracer *tracer);
