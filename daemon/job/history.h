/*
 * A thread's recent paths and stacks, for records that come late. Only a process that has asked
 * for it keeps them, and they outlast the thread by a while.
 */
#pragma once

#include "daemon/job/tasks.h"

/* From this time on, the thread was in this path. */
struct history_move {
    uint64_t time_ns;
    uint32_t path;
};

struct history_sighting {
    uint64_t time_ns;
    uint32_t stack;
    uint32_t cpu_ns; /* 0 unless it is a sample. */
};

struct history {
    uint32_t thread; /* Its row. */
    pid_t tid;       /* In the process's own namespace. */
    uint64_t end_ns; /* 0 while it runs. */
    /* The first one is from time 0. Its path is TRACK_PATH_UNKNOWN once some have been dropped. */
    ARRAY(struct history_move) moves;
    ARRAY(struct history_sighting) sightings;
};

/* Gives each of the process's threads one, if it has none, and drops what is too old. */
void history_keep(struct process *process, bool has_own_pids, uint64_t now_ns);
void history_end_thread(struct thread *thread, uint64_t end_ns);
void history_finish(struct process *process);

/* The thread must have a history. Times must not run backward. */
void history_note_path(struct thread *thread, uint64_t time_ns);
void history_note_stack(struct thread *thread, struct history_sighting sighting);

/* Of the latest thread with this number; or null. */
const struct history *history_find(const struct process *process, pid_t tid);

/* The last move up to this time. */
const struct history_move *history_move_at(const struct history *history, uint64_t time_ns);
/* The index of the first sighting from this time on. */
size_t history_sighting_from(const struct history *history, uint64_t time_ns);
