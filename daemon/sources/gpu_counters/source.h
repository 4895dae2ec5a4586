/* What other sources tell the source of GPU counters. */
#pragma once

#include "daemon/job/tasks.h"

/* The job uses this GPU, so it is sampled from now on. Without --gpu-counters it does nothing. */
void gpu_counters_note_use(struct recorder *recorder, const uint8_t uuid[16]);
