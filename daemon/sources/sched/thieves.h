/* Gives an id to each task that had a CPU for which a thread of the job was waiting. */
#pragma once

#include "daemon/recorder.h"
#include "daemon/sources/sched/event.h"

/* For the event's other task. Returns 0 if the CPU was idle. */
uint32_t thieves_other(struct recorder *recorder, const struct sched_event *event);
uint32_t thieves_own(const struct process *process);
