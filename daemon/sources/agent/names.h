/* A segment's names, as sites of the recording. */
#pragma once

#include "daemon/sources/agent/segment.h"

/* Returns 0, and condemns the segment, if the id names nothing that can be called or counted. */
uint32_t names_site(struct segment_reader *segment, uint64_t id);

/* Reads the facts, the notes, and what is counted by name alone. */
void names_read_totals(struct segment_reader *segment);
