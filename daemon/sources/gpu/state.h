/* What the parts of the GPU source share. */
#pragma once

#include "daemon/job/history.h"
#include "daemon/sources/gpu/gpu.h"

/* Where a call was made, and so where what it started was launched. */
struct launch {
    uint32_t correlation;
    pid_t tid;
    uint32_t thread;
    uint32_t path;
    uint32_t stack;
    bool is_paused;
    uint64_t time_ns; /* 0 if the call is not known. */
};

/* A time in which a device had nothing to do, and the row that it was credited to. */
struct idle_piece {
    uint64_t start_ns;
    uint64_t end_ns;
    Perfd__V1__GpuTotal *total;
};

/* An operation that has yet to be set against its device's idle time. */
struct busy_span {
    uint64_t start_ns;
    uint64_t end_ns;
    struct process *process;
    pid_t tid;
    Perfd__V1__GpuTotal *tiny; /* Its row, if it is a tiny kernel. */
};

struct device {
    uint32_t id;
    uint32_t index;
    uint64_t first_ns; /* From its first operation to its last; both 0 before there is one. */
    uint64_t last_ns;
    ARRAY(struct busy_span) busy;
    ARRAY(struct idle_piece) pieces; /* The latest, in order. */
};

struct held_record {
    struct gpu_record record;
    uint64_t received_ns;
};

struct used_device {
    struct device *device;
    uint64_t allocated_bytes;
    struct series allocated;
};

/* One program's use of GPUs. */
struct gpu_user {
    struct process *process;
    ARRAY(struct used_device) devices; /* By the process's own numbers. */
    ARRAY(struct held_record) held;
    ARRAY(struct launch) launches; /* By the low bits of the correlation. */
    struct map last_stacks;        /* By thread, path and site. */
    struct map allocations;        /* By address. */
};

struct gpu_entry {
    uint32_t total;
    uint32_t stream;
    uint32_t shape;
    uint64_t end_ns;
    int64_t time_ns;
    uint64_t bytes;
    uint64_t lead_ns;
};

struct gpu_node {
    struct recorder *recorder;
    ARRAY(struct device *) devices;
    size_t held_count;  /* Since they were last settled. */
    uint32_t idle_site; /* 0 until there is a device. */
    int driver;         /* Positive if the node has one, and 0 until that is known. */
    bool has_state;
    bool has_gpu_code;
};

/* records.c */

/* Credits the records that need not wait any longer. */
void gpu_settle(struct gpu_node *node);

/* totals.c */

struct total_key {
    uint32_t kind;
    uint32_t thread;
    uint32_t path;
    uint32_t stack;
    uint32_t site;
    uint32_t device;
};

/* The path may be TRACK_PATH_UNKNOWN. The row counts as changed. */
Perfd__V1__GpuTotal *gpu_find_total(struct gpu_node *node, struct total_key key);
uint32_t gpu_find_shape(struct gpu_node *node, const struct gpu_record *kernel);
void gpu_add_entry(const struct process *process, struct gpu_entry entry);

/* launches.c */

void gpu_note_call(struct gpu_user *user, const struct gpu_record *call, struct launch *launch);
/* Returns whether its call is known. If not, the launch has an unknown path. */
bool gpu_find_launch(const struct gpu_user *user, const struct gpu_record *record,
                     struct launch *launch);
/* Few calls have a stack of their own. Returns whether it gave this one that of an earlier one. */
bool gpu_guess_stack(struct gpu_user *user, uint32_t site, struct launch *launch);

/* idle.c */

/* Sets the device's new operations against its idle time, and forgets them. */
void gpu_settle_idle(struct gpu_node *node, struct device *device);

/* memory.c */

/* They must come in order. `used` is null for memory of the host. */
void gpu_allocate(struct gpu_user *user, struct used_device *used, const struct gpu_record *record,
                  const struct launch *launch);
void gpu_free(struct gpu_user *user, uint64_t address, uint64_t time_ns);
void gpu_finish_memory(struct gpu_user *user, uint64_t end_ns);
