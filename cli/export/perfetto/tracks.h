/* The tracks of a Perfetto trace. Each is described when it is first asked for: between packets. */
#pragma once

#include "cli/export/perfetto/packets.h"

/* Of a process or a thread. */
struct task_track {
    uint64_t uuid;
    uint32_t pid;
    uint32_t tid;
};

/* A row of slices that need not nest, or come in order. */
struct row_key {
    enum {
        ROW_SCHEDULER,
        ROW_GPU_CALLS,
        ROW_GPU_STREAM
    } kind;
    uint32_t owner;  /* A thread, or for a stream a process. */
    uint32_t device; /* Of a stream, or PROFILE_NONE. */
    uint32_t stream;
};

struct tracks {
    const struct profile *profile;
    struct packets *packets;
    uint64_t last_uuid;
    uint32_t last_spare_id;
    struct map taken_ids;
    ARRAY(uint64_t) hosts;
    ARRAY(struct task_track) processes;
    ARRAY(struct task_track) threads;
    struct map rows; /* From a row_key to its lanes. */
};

void tracks_init(struct tracks *tracks, const struct profile *profile, struct packets *packets);
void tracks_finish(struct tracks *tracks);

uint64_t tracks_host(struct tracks *tracks, uint32_t host);
struct task_track tracks_process(struct tracks *tracks, uint32_t process);
struct task_track tracks_thread(struct tracks *tracks, uint32_t thread);

/* Makes a new one at each call. */
uint64_t tracks_add_counter(struct tracks *tracks, uint64_t parent, const char *name,
                            const char *unit);

/* Returns a track of the row on which the span is free, and takes that span. */
uint64_t tracks_take_lane(struct tracks *tracks, struct row_key key, struct span span);
