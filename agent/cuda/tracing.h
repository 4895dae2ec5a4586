/* Turns CUPTI's tracing on, and off again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Tells the daemon how it went, and returns whether there will be records. */
bool tracing_start(void);

/* Asks for the buffers whose records are all complete. Returns false once tracing has ended. */
bool tracing_flush(void);

/* Asks for all buffers, as the process ends. */
void tracing_finish(void);

/* Ends the tracing, and leaves CUPTI as it was found. Any thread may call it, at any time. */
void tracing_step_back(const char *reason);

/* What CUPTI has dropped since the last call. */
uint64_t tracing_take_dropped(void);

void tracing_forget_parent(void);
