/* What the two ways of taking samples share. */
#pragma once

#include "daemon/jit/jit.h"

/* How much of the stack a sample copies, where the buffers are large enough. */
#define SAMPLE_STACK_BYTES (32 * KIB)

struct sampler {
    struct recorder *recorder;
    struct unwinder *unwinder;
    struct jit *jit;
    struct unwind_result unwound;
    uint64_t look_due_ns;
    bool was_refused; /* A look was, and the recording says so. */
};

/* Unwinds a sample of the thread. `cost_ns` is what taking it took from the job. */
uint32_t sampler_unwind(struct sampler *sampler, struct thread *thread,
                        const struct unwind_input *input, uint64_t cost_ns);
