/*
 * For a module that works on a thread's state itself, with code that has no room in the core.
 * These symbols are private to one build of perfd.
 */
#pragma once

#include "agent/names.h"
#include "agent/process.h"
#include "agent/sums.h"

struct module_internals {
    struct process *process;
    __typeof__(process_start) *process_start;
    __typeof__(thread_acquire_slowly) *thread_acquire_slowly;
    __typeof__(names_intern) *names_intern;
    __typeof__(sums_find_at) *sums_find_at;
};

extern AGENT_EXPORT const struct module_internals perfd_module_internals;
/* Another name for thread_self. */
extern AGENT_EXPORT AGENT_THREAD_LOCAL struct thread *perfd_module_thread;
