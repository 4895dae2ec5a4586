/* The program that one process runs, as far as its JIT code goes: its runtime and its perf map. */
#pragma once

#include "daemon/jit/label.h"
#include "daemon/jit/map_file.h"
#include "daemon/job/tasks.h"

struct jit_program {
    uint32_t references;
    /* The one that it was forked from, whose code it may go on running; or null. */
    struct jit_program *origin;
    pid_t pid;
    uint64_t start_ns;
    uint64_t exec_ns;
    bool has_ended;

    /* These are looked up once it has a sample in JIT code. */
    bool is_identified;
    pid_t own_pid;
    uid_t user;
    uint64_t born_ns; /* When the process started, on CLOCK_REALTIME. */
    int folder;       /* Its /tmp, or -1 for the daemon's. */

    enum runtime runtime;
    size_t seen_mappings;
    bool keeps_frame_pointers;

    struct map_file *map; /* Or null. */
    ino_t map_inode;
    const char *map_refusal; /* Why the file that is there is not used, or null. */
    uint64_t read_ns;
    bool has_news; /* The map has changed since the waiting places were looked up. */

    struct map waiting; /* From an address to the place that stands for it until it has a name. */
    uint64_t samples;
    uint64_t unnamed_samples;     /* As far as is known by now. */
    uint64_t interpreter_samples; /* In Python's interpreter, with no Python function around. */
    const struct binary *interpreter;
};

/* `origin` may be null. */
struct jit_program *jit_program_create(pid_t pid, uint64_t start_ns, struct jit_program *origin);
void jit_program_release(struct jit_program *program);

/* Tells by a file's name which runtime it belongs to. */
enum runtime jit_runtime_of(const struct binary *binary);

/* Brings `runtime` and `keeps_frame_pointers` up to date. */
void jit_program_find_runtime(struct jit_program *program, const struct process *process);

/* Takes in what is new in its map, up to about that many bytes. */
void jit_program_read_map(struct jit_program *program, uint64_t bytes_max);

/* Removes its map, if Python wrote it, and returns whether it did. */
bool jit_program_remove_python_map(struct jit_program *program);
