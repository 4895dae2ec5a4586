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
    uint32_t main_id; /* The path that has most of that time, by a running vote. */
    uint64_t lead_ns;
};

struct walker {
    /* What reading an event needs comes first: among thousands of threads, it is not in a cache. */
    struct packed codes; /* The rest of the open chunk. */
    struct packed deltas;
    struct packed values;
    uint64_t next_ns; /* The next event's time, or the next chunk's. */
    uint32_t file_index;
    bool has_pauses;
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
static inline uint64_t walker_next_ns(const struct walker *walker)
{
    return walker->next_ns;
}

/* Hints that its turn is near. */
static inline void walker_prefetch(const struct walker *walker)
{
    prefetch_object(walker->codes.next, 32);
    prefetch_object(walker->deltas.next, 32);
    prefetch_object(walker->values.next, 32);
    __builtin_prefetch(walker->needs.items);
    __builtin_prefetch(walker->outer_places.items);
    __builtin_prefetch(walker->burst.parts.items);
}

/* Hints, after that, that it may be next. */
static inline void walker_prefetch_needs(const struct walker *walker, const struct walk *walk)
{
    if (walker->needs.count)
        prefetch_object(walker->needs.items[0], sizeof(struct meeting));
    prefetch_object(walk->matching->posts[walker->caller.process], sizeof(*walk->matching->posts));
    blame_prefetch(walk->bursts.blame, walker->burst.thread);
}

/*
 * Goes on until it meets something later than `until_ns` that must be taken in order. All samples
 * up to `loaded_ns` must have been added.
 */
void walker_run(struct walker *walker, const struct walk *walk, uint64_t until_ns,
                uint64_t loaded_ns);
