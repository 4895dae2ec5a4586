/* Stops a thread through ptrace, in a way that the thread cannot notice. */
#pragma once

#include <sys/types.h>

#include "daemon/sources/sample/sampler.h"

struct stop {
    pid_t tid;
    uint64_t time_ns;
    int signal_number; /* That the thread was about to take, and gets at the end; or 0. */
    bool is_for_job_control;
    bool has_registers;
    struct user_regs_struct registers;
};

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

/* The calling thread must have no other tracee or child, and must be the one to end the stop. */
int stop_begin(struct stop *stop, pid_t pid, pid_t tid);
void stop_end(const struct stop *stop);

/* Allocates the input's stack, and fills it from its stack pointer on, as far as it may. */
void stop_copy_stack(pid_t tid, struct unwind_input *input);

/*
 * Fills in the sample and passes it to `deliver` while the thread stands still, so that none of the
 * thread's later events can be drained before it.
 */
int stop_and_sample(struct stopped_sample *sample,
                    void (*deliver)(void *context, const struct stopped_sample *sample),
                    void *context);
