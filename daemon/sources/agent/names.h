/* A segment's names, as sites of the recording. */
#pragma once

#include "daemon/sources/agent/segment.h"

/* Returns 0, and condemns the segment, if the id names nothing that can be called or counted. */
uint32_t names_site(struct segment_reader *segment, uint64_t id);

/* For an id that has a site: where it is called from, or 0. */
static inline uint32_t names_caller(const struct segment_reader *segment, uint32_t id)
{
    return id < segment->names.count ? segment->names.items[id].caller : 0;
}

/* Finds the code that a NAME_FUNCTION stands for. Returns false for any other name. */
bool names_locate(struct segment_reader *segment, uint64_t id, struct code_location *location);

/* Reads the facts, the notes, and what is counted by name alone. */
void names_read_totals(struct segment_reader *segment);

/* Returns it allocated, and empty if there is none. */
char *names_text(const struct segment_reader *segment, uint64_t id);

/* Who gets what is counted for the whole process, which may have only one thread to blame. */
const struct thread *names_loose_thread(const struct segment_reader *segment);
