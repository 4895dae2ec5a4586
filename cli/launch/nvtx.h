/* Has NVTX in the job load perfd's module. */
#pragma once

#include "cli/launch/libraries.h"

#define NVTX_VARIABLE "NVTX_INJECTION64_PATH"

/* Leaves a variable that is set alone, and then returns false if it names another tool. */
bool nvtx_export(const struct libraries *libraries);
