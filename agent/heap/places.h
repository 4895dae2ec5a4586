/* Finds the place of an allocation: the totals for its thread, open path and stack. */
#pragma once

#include "agent/attributes.h"
#include "agent/heap/lanes.h"
#include "shared/segment/heap.h"

/* The frame that called the allocator. */
struct caller {
    uintptr_t address;
    uintptr_t stack_pointer;
    uintptr_t frame_pointer;
};

/* What the agent relies on of a place, which is therefore private. */
struct trace {
    const struct lane *lane;
    uint64_t key; /* A hash of the lane, the path and the frames' names. */
    uint32_t path;
    uint32_t era;
    uint32_t frame_count;
    /* The stack as last seen: each return address, and how far above the stack pointer it lay. */
    uintptr_t stack_pointer;
    struct {
        uintptr_t address;
        uintptr_t offset;
    } frames[HEAP_FRAMES_MAX];
};

/* A place goes by its index plus 1. */
struct places {
    struct heap_area *area;
    struct trace *traces;
    _Atomic uint32_t *index; /* By key; at most half full. */
    uint32_t capacity;
    _Atomic uint32_t count;
};

extern AGENT_HIDDEN struct places places;

bool places_start(struct heap_area *area, uint32_t capacity);
/* For a forked child, while it has one thread. */
void places_forget(void);

/* Returns 0 if there is no room even for the one past the cap. */
uint32_t places_find(struct lane *lane, const struct caller *caller);
