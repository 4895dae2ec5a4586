/* Notices the job's own profiler, which comes first. */
#pragma once

#include <stdbool.h>

/* Whether another tool is tracing already. */
bool rivals_hold_cupti(void);

/* From here on, a call by which a tool sets up CUPTI first ends the tracing. */
bool rivals_watch(void);

/* Whether a second CUPTI is loaded. */
bool rivals_have_own_copy(void);
