/* Stops a thread through ptrace for one sample, in a way that the thread cannot notice. */
#pragma once

#include <sys/types.h>

#include "daemon/sources/sample/sampler.h"

struct stopped_sample {
    pid_t pid;
    pid_t tid;
    uint64_t time_ns;
    uint64_t cpu_ns;
    uint64_t stopped_ns;
    struct unwind_input input; /* Its stack is allocated, or null if the thread was not stopped. */
};

/* Tries whether it works here. If not, says why. */
int stop_probe(struct error *reason);

/* Allocates the input's stack, and fills it from its stack pointer on, as far as that is allowed.
 */
void stop_copy_stack(pid_t tid, struct unwind_input *input);

/*
 * Fills in the sample and passes it to `deliver` while the thread stands still, so that none of the
 * thread's later events can be drained before it.
 */
int stop_and_sample(struct stopped_sample *sample,
                    void (*deliver)(void *context, const struct stopped_sample *sample),
                    void *context);
