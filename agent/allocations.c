/* What the agent's core offers the heap module. */
#include "agent/functions.h"
#include "agent/hot.h"
#include "agent/process.h"

#pragma GCC visibility push(default)
#include "agent/allocations.h"
#pragma GCC visibility pop

const struct segment *perfd_module_heap_start(bool resumes_path)
{
    if (!process_ready() || !process.segment.geometry.heap_places)
        return NULL;

    struct thread *thread = resumes_path ? thread_acquire(CALLER_STACK_POINTER()) : NULL;
    if (thread)
        thread_release(thread);
    return &process.segment;
}

uint32_t perfd_module_heap_path(void)
{
    const struct thread *thread = thread_self;

    if (thread->busy || thread->top->node == TALLY_ROOT)
        return 0;
    return thread->index << HEAP_PATH_NODE_BITS | thread->top->node;
}

uint32_t perfd_module_heap_name(uintptr_t address)
{
    return function_name(address);
}
