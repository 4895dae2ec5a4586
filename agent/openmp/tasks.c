/* Keeps a recursion of tasks from making a path for every one. */
#include "agent/openmp/tasks.h"

#define TIMED_DEPTH_MAX 2

static AGENT_THREAD_LOCAL uint32_t depth; /* The tasks that are open on this thread. */

void tasks_enter(uint32_t name, bool is_task)
{
    core_enter(name);
    if (depth >= TIMED_DEPTH_MAX)
        core_leave(name);
    depth += is_task;
}

void tasks_leave(uint32_t name, bool is_task)
{
    depth -= is_task && depth;
    if (depth < TIMED_DEPTH_MAX)
        core_leave(name);
}
