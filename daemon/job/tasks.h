/* The job's live processes and threads. Once one has ended and been read, only its rows remain. */
#pragma once

#include "daemon/job/pauses.h"
#include "daemon/job/spells.h"
#include "daemon/record/timeline.h"
#include "daemon/symbols/address_space.h"
#include "shared/util/procfs.h"

struct recorder;

/* A sample that waits to learn which measured calls were open. */
struct pending_sample {
    uint64_t time_ns;
    uint64_t cpu_ns;
    uint32_t stack;
};

struct thread {
    struct process *process;
    pid_t tid;
    pid_t own_tid;                 /* In its own PID namespace, once that has been looked up. */
    Perfd__V1__Thread *row;        /* The process's shared one, if it has had too many threads. */
    Perfd__V1__Position *position; /* Null with a shared row. */
    char name[TASK_NAME_SIZE];
    bool has_given_name; /* Its row has a name from the program, which the kernel's leaves alone. */
    uint64_t start_ns;
    uint64_t end_ns; /* 0 while it runs. */

    bool has_slot; /* A slot of an agent's segment is credited to it. */
    uint32_t path; /* As far as its ring has been drained. */
    ARRAY(struct pending_sample) pending;
    size_t merged_count;
    uint32_t late_total_count; /* Its totals of samples that came after the node's cap. */
    struct track track;
    uint64_t mpi_progress_ns;     /* When it was last seen to have got somewhere in MPI, or 0. */
    struct history *history;      /* Null unless its process keeps them. */
    struct schedule *schedule;    /* The sched source's; null until it watches the thread. */
    struct thread_spells *spells; /* Null until there is one. */

    uint64_t system_ns;           /* The part of its time in the kernel that is accounted for. */
    struct thread_counts *counts; /* The same, for --counters. */
    uint64_t earlier_user_ns;     /* From before perfd attached. */
};

struct process {
    struct recorder *recorder;
    pid_t pid;
    Perfd__V1__Process *row;
    struct address_space space;
    struct jit_program *jit;
    ARRAY(struct thread *) threads;
    struct thread *main_thread;
    struct thread *shared_thread; /* Stands for threads that cannot be told apart; may be null. */
    int32_t numbered_threads;
    uint32_t ended_threads;
    uint32_t late_total_count; /* As in a thread, for all that share a row. */
    struct pauses pauses;
    ARRAY(struct history *) histories;

    bool followed;    /* Inherited perf events report its threads, children and mappings. */
    bool was_running; /* It was there before perfd attached. */
    bool undescribed; /* Its command line and rank are yet to be read. */
    bool awaits_scan; /* /proc is to be read for its threads and children. */
    bool rank_is_from_mpi;
    uint32_t execs;   /* Since it joined the job, or was forked. */
    uint64_t exec_ns; /* Of its present program, or 0 if that is not known. */
    uint64_t image;   /* As in struct task_status, or 0. */

    int pidfd; /* -1 if its end must be polled for. */
    struct event *exit_event;
    uint64_t end_noticed_ns;
    bool has_lost_pid; /* What /proc says under its number is about another process. */
    bool has_wait_status;
    int wait_status;

    /* Each of these belongs to one source. */
    uint64_t system_ns;
    uint64_t earlier_cpu_ns; /* From before perfd attached, if that is left out. */
    uint64_t earlier_system_ns;
    uint64_t sampled_ns;
    uint64_t running_ns;
    uint64_t cpu_read_ns;
    bool cpu_is_final;
    uint64_t rss_bytes; /* At the last snapshot, or 0. */
    struct series *memory;
    struct segment_reader *segment;
    struct gpu_user *gpu;
    struct probed_process *probed;
    uint64_t search_ns;
    uint64_t mapped_ns;
    bool coverage_judged;
};

struct process *tasks_find_process(const struct recorder *recorder, pid_t pid);
/* It starts as a copy of `parent`, which may be null, and with its main thread. */
struct process *tasks_add_process(struct recorder *recorder, pid_t pid,
                                  const struct process *parent, uint64_t start_ns);
/* Finds a process, or adds it from what /proc says. */
struct process *tasks_discover_process(struct recorder *recorder, pid_t pid, uint64_t now_ns);
/* The same, for one that is about to call exec: its present binaries are not worth opening. */
struct process *tasks_expect_process(struct recorder *recorder, pid_t pid, uint64_t now_ns);
/* The process runs another program. `time_ns` is 0 if it was only noticed later. */
void tasks_note_exec(struct process *process, const char *name, uint64_t time_ns);

struct thread *tasks_find_thread(const struct process *process, pid_t tid);
/* Finds a thread, or adds it as started at `time_ns`. */
struct thread *tasks_thread(struct process *process, pid_t tid, uint64_t time_ns);
/* Adds a thread in place of an ended one that had its tid. */
struct thread *tasks_add_thread(struct process *process, pid_t tid, uint64_t start_ns);
struct thread *tasks_shared_thread(struct process *process);
void tasks_name_thread(struct thread *thread, const char *name);
void tasks_end_thread(struct thread *thread, uint64_t end_ns);

static inline bool thread_shares_row(const struct thread *thread)
{
    return thread->row->number < 0;
}

/* Do the options ask for this process's timeline? */
bool tasks_wants_timeline(const struct process *process);

/* After a drain: merges the samples that are left, and removes what ended before it. */
void tasks_settle(struct recorder *recorder, uint64_t horizon_ns);
void tasks_remove_process(struct process *process);
