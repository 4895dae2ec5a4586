/* Takes the callers of some of the job's CUDA calls: of all at first, and then of a random few. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Loads the unwinder, which is not safe to do later, under CUPTI's locks. */
void callers_start(void);

void callers_consider(uint64_t now_ns);
void callers_ignore_this_thread(void);

/* Whether one of this thread's callers is CUPTI. */
bool callers_include_cupti(void);
