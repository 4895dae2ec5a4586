/* Reads the spans that are timers of GPTL. */
#pragma once

#include "daemon/sources/agent/segment.h"

/* `end_ns` is when the process ended, or 0. */
void timers_read(struct segment_reader *segment, uint64_t end_ns);
