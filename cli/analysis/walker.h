/* Walks one thread's events, and turns them into bursts and calls. */
#pragma once

#include "cli/analysis/burst.h"
#include "cli/analysis/feed.h"

struct walk {
    struct burst_context bursts;
    struct matching *matching;
    struct window window;
};

enum call_state {
    CALL_NONE,
    CALL_ENTERED,
    CALL_REPORTED, /* The burst before it has been. */
    CALL_UNTIMED,  /* Its start was not seen. */
};

/* Polls that have found nothing since the last other call. */
struct poll_run {
    uint64_t start_ns;
    uint64_t count;
    uint64_t inside_ns;
};

struct walker {
    const struct process *process;
    const struct file *file;
    struct chunk *chunks; /* In order. The first is being read, if it has been opened. */
    bool is_open;
    uint64_t clock_ns; /* Of the next event, on the file's clock. */
    uint32_t code;     /* Of the next event. */
    struct event_serials serials;

    bool is_known; /* False before its first event, and in a gap. */
    uint64_t time_ns;
    uint32_t place;
    ARRAY(uint32_t) outer_places;
    struct burst burst;

    enum call_state state;
    uint32_t call_id;
    struct path_place call;
    struct caller caller;
    uint64_t call_start_ns; /* Before the call itself, if it ends a tight run of polls. */
    struct poll_run polls;
    neighbour_list neighbours;
    ARRAY(struct meeting *) needs;
};

struct walker *walker_create(const struct profile *profile, uint32_t thread);
/* Reports what the thread did after its last call. */
void walker_destroy(struct walker *walker, const struct walk *walk);

/* Takes over the chunk. */
void walker_add_chunk(struct walker *walker, struct chunk *chunk);

/* When it next needs its turn, or UINT64_MAX if it has no events left. */
uint64_t walker_next_ns(const struct walker *walker);

/* Goes on until it meets something later than this that must be taken in order. */
void walker_run(struct walker *walker, const struct walk *walk, uint64_t until_ns);
