/*
 * A segment: the memory that one process shares with the daemon.
 *
 *     header | names | text | spans | timers' sums | heap | slot 0 | slot 1 | ...
 *     slot:  header | nodes | sums | ring
 *
 * The file is sparse and has its whole size from the start. Both sides map it slot by slot.
 */
#pragma once

#include <stddef.h>

#include "shared/segment/heap.h"
#include "shared/segment/injection.h"
#include "shared/segment/openmp.h"
#include "shared/segment/pause.h"
#include "shared/segment/ring.h"
#include "shared/segment/tally.h"

#define SEGMENT_FILE_NAME "perfd-segment"
#define SEGMENT_MAGIC UINT64_C(0x6765736466726570)
#define SEGMENT_VERSION 1

/* The caps. A process with tight resource limits gets smaller ones. */
#define SEGMENT_NAMES_MAX 65536
#define SEGMENT_TEXT_MAX (16 * MIB)
#define SEGMENT_NAME_SIZE_MAX 8192
#define SEGMENT_TIMER_SUMS_PER_SPAN 4
#define SEGMENT_SLOTS_MAX 4096
#define SEGMENT_NODES_MAX 32768
#define SEGMENT_SUMS_MAX 32768

struct segment_geometry {
    uint32_t page_bytes;
    uint32_t names;
    uint32_t text_bytes;
    uint32_t slots;
    uint32_t nodes;
    uint32_t sums;
    uint32_t ring_words;  /* A power of two. */
    uint32_t heap_places; /* 0 unless the heap is recorded. */
};

/* Costs are in 1/256 of a tick, since some counters tick only every 40 ns. */
#define SEGMENT_COST_SCALE 256

struct segment_header {
    _Atomic uint64_t magic; /* Written last. */
    /* Set by a daemon that cannot read the rest, so that nobody waits. No version moves it. */
    _Atomic uint64_t abandoned;
    uint32_t version;
    uint32_t tick_source;
    struct segment_geometry geometry;
    int32_t pid; /* In the process's own namespace, like a slot's tid. */
    uint64_t start_ticks;
    uint32_t timed_cost; /* Of an enter and a leave. */
    uint32_t thinned_cost;

    _Atomic int32_t rank; /* Valid once world_size is set. */
    _Atomic int32_t world_size;
    _Atomic uint32_t name_count;
    _Atomic uint32_t slot_count;
    _Atomic uint32_t span_count;
    _Atomic uint32_t timer_sum_count;
    _Atomic uint32_t lacks_timers; /* Some timers of GPTL, or their sums, found no room. */
    _Atomic uint64_t lost_records; /* Messages, counter values and marks that had no slot to use. */
    _Atomic uint64_t capture_calls; /* Of the region that --capture names. */
    _Atomic uint32_t launches_late; /* See shared/segment/gpu.h. */

    _Alignas(128) struct pause pause;
    _Alignas(128) struct injection injection;
};

enum name_kind {
    NAME_UNWRITTEN,
    NAME_SPECIAL,
    NAME_FUNCTION, /* A text; or the value is an offset in the module, or with none an address. */
    NAME_REGION,
    NAME_MPI,     /* With no text: the name in `module`, from the NAME_FUNCTION in `value`. */
    NAME_COUNTER, /* Two texts: name and unit. */
    NAME_MODULE,  /* The text is the path, and the value the inode. */
    NAME_FACT,    /* Two texts: key and value. */
    NAME_NOTE,    /* Two texts: source and sentence. */
    NAME_GPU,     /* A kernel, a call or another text of a GPU record. */
    NAME_THREAD,  /* What the program calls the thread whose tid is the value. */
    NAME_IO,      /* A call on a file. With no text it has a caller, as NAME_MPI has. */
    NAME_FILE,    /* With no text: what no sum holds for the io_key() in `value`. */
    NAME_OPENMP,  /* No text: the construct in `module`, at the NAME_FUNCTION in `value`. */
    NAME_KIND_COUNT,
};

/* Whether such a call has a name, and so a path, for each place that makes it. */
static inline bool name_kind_has_callers(enum name_kind kind)
{
    return kind == NAME_MPI || kind == NAME_IO;
}

/* Every segment starts with these, of kind NAME_SPECIAL. */
enum special_name {
    NAME_NULL,
    NAME_OTHER,
    NAME_NO_PATH,
    NAME_SWITCHED,
    NAME_FIRST_FREE,
};

struct segment_name {
    _Atomic uint32_t kind; /* Written last. */
    uint32_t module;
    uint32_t text_offset;
    uint32_t text_size; /* Each text ends with a null byte, which counts. */
    uint64_t value;
    _Atomic uint64_t loose_calls; /* Counted with neither path nor time. */
    union {
        struct {
            _Atomic uint32_t not_open; /* Misuse: see perfd.v1.Misuse. */
            _Atomic uint32_t out_of_order;
        };
        _Atomic uint64_t loose_bytes; /* Of a NAME_FILE. */
    };
};

/*
 * A slot's numbers only ever grow, from one thread to the next, and the daemon credits each thread
 * with the difference. So a thread can take over a slot that the daemon has not read; what is
 * unread then belongs to no single thread.
 */
enum slot_state {
    SLOT_UNUSED,
    SLOT_TAKEN, /* A thread is moving in. */
    SLOT_ACTIVE,
    SLOT_ENDED,
    SLOT_READING, /* The daemon is reading it for the last time. */
    SLOT_FREE,
};

struct segment_slot {
    _Atomic uint32_t state;
    _Atomic int32_t tid;
    _Atomic uint32_t takeovers; /* Times that a thread moved in while the slot was unread. */
    _Atomic uint32_t node_count;
    _Atomic uint32_t sum_count;
    _Atomic uint32_t stopped_spans; /* Those of its thread that have `stopped_ticks`. */

    /* What the thread writes all the time lies apart from what the daemon polls. */
    _Alignas(128) _Atomic uint32_t open_node;
    struct tally_wait wait;
    uint64_t reading_ticks; /* What reading the meters has cost. */
    struct openmp_end team_end;
    struct ring ring;
};

static inline size_t segment_round_up(const struct segment_geometry *geometry, size_t bytes)
{
    return (bytes + geometry->page_bytes - 1) / geometry->page_bytes * geometry->page_bytes;
}

static inline size_t segment_text_offset(const struct segment_geometry *geometry)
{
    return sizeof(struct segment_header) + geometry->names * sizeof(struct segment_name);
}

static inline uint32_t segment_spans_max(const struct segment_geometry *geometry)
{
    return geometry->names;
}

static inline uint32_t segment_timer_sums_max(const struct segment_geometry *geometry)
{
    return segment_spans_max(geometry) * SEGMENT_TIMER_SUMS_PER_SPAN;
}

static inline size_t segment_spans_offset(const struct segment_geometry *geometry)
{
    return (segment_text_offset(geometry) + geometry->text_bytes + 127) / 128 * 128;
}

static inline size_t segment_timer_sums_offset(const struct segment_geometry *geometry)
{
    return segment_spans_offset(geometry) + segment_spans_max(geometry) * sizeof(struct tally_span);
}

static inline size_t segment_heap_offset(const struct segment_geometry *geometry)
{
    size_t bytes = segment_timer_sums_max(geometry) * sizeof(struct tally_timer_sum);

    return (segment_timer_sums_offset(geometry) + bytes + 127) / 128 * 128;
}

static inline size_t segment_head_bytes(const struct segment_geometry *geometry)
{
    size_t bytes = sizeof(struct heap_area) + geometry->heap_places * sizeof(struct heap_place);

    return segment_round_up(geometry, segment_heap_offset(geometry) + bytes);
}

static inline size_t slot_sums_offset(const struct segment_geometry *geometry)
{
    return sizeof(struct segment_slot) + geometry->nodes * sizeof(struct tally_node);
}

static inline size_t slot_ring_offset(const struct segment_geometry *geometry)
{
    return segment_round_up(geometry,
                            slot_sums_offset(geometry) + geometry->sums * sizeof(struct tally_sum));
}

static inline size_t slot_bytes(const struct segment_geometry *geometry)
{
    return slot_ring_offset(geometry) +
           segment_round_up(geometry, geometry->ring_words * sizeof(uint64_t));
}

static inline size_t segment_slot_offset(const struct segment_geometry *geometry, uint32_t slot)
{
    return segment_head_bytes(geometry) + slot * slot_bytes(geometry);
}

static inline struct segment_name *segment_names(struct segment_header *header)
{
    return (struct segment_name *)(header + 1);
}

static inline struct tally_span *segment_spans(struct segment_header *header,
                                               const struct segment_geometry *geometry)
{
    return (struct tally_span *)((char *)header + segment_spans_offset(geometry));
}

static inline struct tally_timer_sum *segment_timer_sums(struct segment_header *header,
                                                         const struct segment_geometry *geometry)
{
    return (struct tally_timer_sum *)((char *)header + segment_timer_sums_offset(geometry));
}

static inline struct heap_area *segment_heap(struct segment_header *header,
                                             const struct segment_geometry *geometry)
{
    return (struct heap_area *)((char *)header + segment_heap_offset(geometry));
}

static inline struct tally_node *slot_nodes(struct segment_slot *slot)
{
    return (struct tally_node *)(slot + 1);
}

static inline struct tally_sum *slot_sums(struct segment_slot *slot,
                                          const struct segment_geometry *geometry)
{
    return (struct tally_sum *)((char *)slot + slot_sums_offset(geometry));
}

static inline uint64_t *slot_ring_words(struct segment_slot *slot,
                                        const struct segment_geometry *geometry)
{
    return (uint64_t *)((char *)slot + slot_ring_offset(geometry));
}
