/* A process's command line and rank. */
#pragma once

#include "daemon/job/tasks.h"

/* Reads both from /proc. The process stays undescribed if it is in the middle of an exec. */
void describe_process(struct process *process);

void describe_rank(struct process *process, int32_t rank, uint32_t world_size);

/* Returns a copy of a variable that the process was started with, or null. */
char *describe_variable(const struct process *process, const char *name);
