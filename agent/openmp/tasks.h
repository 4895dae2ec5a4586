/* Tasks that run inside tasks, as in a recursion. */
#pragma once

#include "agent/openmp/core.h"

/*
 * Enters a task, or a wait for tasks. Deep inside other tasks, where each would need a path of its
 * own, it is counted and left at once, and its time stays with the task around it.
 */
void tasks_enter(uint32_t name, bool is_task);
void tasks_leave(uint32_t name, bool is_task);
