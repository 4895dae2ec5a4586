/* Turns a segment's heap area into the totals of the memory view. */
#pragma once

#include "daemon/sources/agent/segment.h"

/* Gives rows to the places that are new, while their threads and binaries are still there. */
void heap_find_places(struct segment_reader *segment);
void heap_read(struct segment_reader *segment);
/* Reads it for the last time. The slots must still be there. */
void heap_finish(struct segment_reader *segment, uint64_t end_ns);
