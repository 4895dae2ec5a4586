/* The agent's side of the segment: making it, and mapping it. */
#pragma once

#include "shared/segment/handover.h"
#include "shared/segment/layout.h"

struct segment {
    struct segment_header *header;
    struct segment_geometry geometry; /* The header's copy could be overwritten. */
    int fd;
    uint64_t inode;
    char *mapped_end; /* Of the part that was mapped last. */
};

/* A forked child passes its parent's geometry, since it keeps the parent's names. */
int segment_create(struct segment *segment, const struct segment_geometry *inherited,
                   const struct agent_settings *settings);
void segment_close(struct segment *segment);

/* Takes `amount` from a counter that must not pass `limit`. Returns false if it would. */
bool segment_claim(_Atomic uint32_t *used, uint32_t amount, uint32_t limit, uint32_t *start);

/* Slots must be mapped in order, and one at a time. */
struct segment_slot *segment_map_slot(struct segment *segment, uint32_t index);
