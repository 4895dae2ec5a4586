/*
 * Reads one process's segment. The process may be writing to it, or have scribbled over it, so
 * every number is copied out once and checked before it is used.
 */
#pragma once

#include "daemon/recorder.h"
#include "shared/segment/layout.h"

struct name_state {
    enum name_kind kind; /* NAME_UNWRITTEN until it has been read. */
    uint32_t site;
    uint32_t caller;       /* The site that an MPI or I/O function is called from. */
    struct binary *binary; /* Of a module. */
    uint64_t loose_calls;  /* As far as they are credited, like the next three. */
    uint64_t loose_bytes;
    uint32_t not_open;
    uint32_t out_of_order;
};

/* What has been credited of the part of a span that is on no path. */
struct span_state {
    uint64_t calls;
    uint64_t total_ticks;
    uint64_t max_ticks;
    uint32_t open;
    uint32_t thread; /* The id of the row that it goes to, or 0 until there is something. */
};

/* The same for a span that is a timer of GPTL. */
struct timer_state {
    Perfd__V1__Timer *row;
    uint64_t total_ticks;
    uint64_t given_calls;
    uint64_t given_ns;
};

struct segment_reader {
    struct recorder *recorder;
    struct process *process;
    int fd;
    uint64_t inode;
    struct segment_header *header;
    bool damaged;  /* Nothing more is read. */
    bool is_guest; /* Another daemon reads it too, and only that one may write to it. */
    bool is_old;   /* It was there before perfd attached, and its first slots are not read yet. */
    bool is_released; /* It no longer holds injected wrappers on. */

    /* From the header, as it was at first. */
    enum injection_kind injection;
    struct segment_geometry geometry;
    const struct timebase *timebase;
    uint64_t start_ns;
    double timed_cost_ticks;
    double thinned_cost_ticks;
    pid_t own_pid; /* In its own namespace. */
    bool has_own_pids;

    ARRAY(struct name_state) names;
    ARRAY(struct span_state) spans;
    ARRAY(struct timer_state) timers;
    ARRAY(Perfd__V1__TimerSum *) timer_sums;
    ARRAY(struct slot_reader *) slots;
    struct heap_reader *heap; /* Null until the process has allocated. */
    bool has_regions;
    bool has_mpi;
    uint64_t pause_changes;
    uint64_t pause_log[PAUSE_LOG_LENGTH]; /* As last read. */
    uint64_t lost_records;
    uint64_t drained_ns;
};

/*
 * Takes over the descriptor if it succeeds. Fails with -ESRCH for a segment of another process,
 * and with -ENODATA for one that holds only what other attachments have injected.
 */
int segment_reader_create(struct process *process, int fd, struct segment_reader **created);
/* Reads it for the last time, as it stood at `end_ns`. */
void segment_reader_destroy(struct segment_reader *segment, uint64_t end_ns);

/* Returns how soon the next drain should come. */
uint64_t segment_reader_drain(struct segment_reader *segment);
/* Is a ring filling, or is there something new to name? */
bool segment_reader_is_pressing(const struct segment_reader *segment);
void segment_reader_snapshot(struct segment_reader *segment);

/* Tells the agent of a segment that has no reader not to wait for one. */
void segment_abandon(int fd);

/* Returns the living thread that has this tid in the process's own namespace, or null. */
struct thread *segment_reader_find_thread(const struct segment_reader *segment, uint64_t own_tid);

/* Gives up on the segment, and says so in the recording. */
void segment_reader_condemn(struct segment_reader *segment);

/* No thread makes an event a nanosecond. The spare hour is for a daemon that was stopped. */
static inline uint64_t segment_count_max(const struct segment_reader *segment)
{
    return segment->timebase->ns - segment->start_ns + 3600 * NS_PER_S;
}

static inline bool segment_count_is_sane(const struct segment_reader *segment, uint64_t count,
                                         uint64_t credited)
{
    return count >= credited && count <= segment_count_max(segment);
}

/* The source under which its timeline events are counted. */
static inline Perfd__V1__Source *segment_source_row(const struct segment_reader *segment)
{
    bool is_mpi = segment->has_mpi && !segment->has_regions;

    return segment->recorder->source_rows[is_mpi ? SOURCE_MPI : SOURCE_REGIONS];
}
