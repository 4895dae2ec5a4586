/* Learning when and how a process ended, although the daemon is not its parent. */
#pragma once

#include "daemon/job/tasks.h"

void ending_watch(struct process *process);
/* Needed only where the kernel has no pidfd to watch. */
void ending_poll(struct process *process);
/* The process is known to have ended. */
void ending_notice(struct process *process);

void ending_set_status(Perfd__V1__Process *row, int wait_status);

/* Completes the process's row, and stops watching. One that still runs is detached. */
void ending_conclude(struct process *process);
