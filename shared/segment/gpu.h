/*
 * What a GPU module tells the daemon. Each record is the payload of a RING_GPU, on the ring of any
 * thread. They come late and in any order, except that a device comes before its first use.
 *
 * The module sets `launches_late` in the segment's header before the first launch. From then on the
 * daemon remembers each thread's recent paths, and so finds the one that was open during a call.
 */
#pragma once

#include <stdint.h>

enum gpu_record_kind {
    GPU_STATE,    /* `name` is a sentence with cause and remedy, or 0. `flags` is a gpu_state. */
    GPU_DEVICE,   /* `name` is its model. */
    GPU_DROPPED,  /* `bytes` more records were lost. */
    GPU_CALL,     /* Of the runtime or the driver, by `tid`. What it started has its correlation. */
    GPU_SYNC,     /* The host waited. It lies inside the call with the same correlation. */
    GPU_OVERHEAD, /* The vendor's tracing was at work, on `tid` if that is not 0. */
    GPU_KERNEL,   /* `name` may be mangled. */
    GPU_COPY,     /* `name` tells the direction. */
    GPU_SET,
    GPU_ALLOCATE, /* `name` is the space, such as "device". It has no end. */
    GPU_FREE,
};

enum gpu_state {
    GPU_STATE_OFF,
    GPU_STATE_ON,
    GPU_STATE_PARTLY, /* It has stepped back, or lacks some kinds of record. */
};

enum gpu_flag {
    GPU_IN_GRAPH = 1,
    GPU_PAGEABLE = 2, /* A copy from or to pageable memory. */
};

#define GPU_NO_DEVICE UINT16_MAX

struct gpu_record {
    uint8_t kind;
    uint8_t flags;
    uint16_t device;      /* As the process numbers them. Memory of the host has GPU_NO_DEVICE. */
    uint32_t name;        /* A NAME_GPU, or 0. */
    uint32_t correlation; /* 0 if there is none. */
    union {
        int32_t tid; /* In the process's own namespace. */
        uint32_t stream;
    };
    uint64_t start_ns; /* On CLOCK_MONOTONIC. */
    uint64_t end_ns;
    union {
        struct {
            uint64_t bytes;
            uint64_t address; /* Of an allocation. */
        };
        struct {
            uint32_t grid[3];
            uint16_t block[3];
            uint16_t registers;
            uint32_t shared_bytes; /* Static and dynamic. */
        };
        uint8_t uuid[16];
    };
};

#define GPU_RECORD_WORDS (sizeof(struct gpu_record) / sizeof(uint64_t))

_Static_assert(sizeof(struct gpu_record) == 56, "a record is whole words, with no padding");
