/* The module's one thread, which flushes CUPTI's buffers every second and sends their records. */
#pragma once

#include <stdbool.h>

bool flusher_start(void);

/* Has it send all that is left, and waits for as long as that makes progress. */
void flusher_finish(void);
