/*
 * The totals of a process's allocator. They lie outside the slots, since a block outlives its
 * thread and any other may free it. Each number changes in one store, as in a tally.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define HEAP_PLACES_PER_NAME 2
#define HEAP_FRAMES_MAX 16
#define HEAP_PATH_NODE_BITS 16

/* Why a process's allocations are not counted. */
enum heap_refusal {
    HEAP_COUNTED,
    HEAP_IN_PROGRAM, /* The executable defines malloc. */
    HEAP_PRELOADED,  /* So does a library that comes before the module. */
    HEAP_SANITIZED,
    HEAP_CRAMPED, /* `ulimit -v` leaves no room for the module's tables. */
    HEAP_REFUSAL_COUNT,
};

enum heap_place_kind {
    HEAP_UNWRITTEN,
    HEAP_WHOLE,
    HEAP_CUT,   /* Its outermost frame had a caller. */
    HEAP_OTHER, /* It takes what is past the cap, and has neither path nor frames. */
};

/* What one thread at a time has allocated with one path and stack. */
struct heap_place {
    uint64_t allocations;
    uint64_t bytes;
    uint64_t freed_bytes;
    _Atomic uint64_t remotely_freed_bytes; /* By other threads. */
    uint64_t peak_bytes;
    uint64_t process_peak_bytes; /* The most that the process held right after one of them. */

    _Alignas(64) _Atomic uint32_t kind; /* Written last. */
    int32_t tid;                        /* 0 once a second thread has used it. */
    uint32_t path;                      /* A slot's index, above one of its nodes. */
    uint32_t frame_count;
    uint16_t frames[HEAP_FRAMES_MAX]; /* Innermost first: the NAME_FUNCTION of each call. */
};

struct heap_area {
    _Atomic uint32_t place_count;
    _Atomic uint32_t refusal;
    _Atomic uint32_t lacks_places;     /* Some stacks were cut short or given up. */
    _Atomic uint64_t lost_allocations; /* They are in no total. */
    _Alignas(128) struct heap_place places[];
};
