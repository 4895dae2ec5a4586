/*
 * A recording, loaded: all its files joined, with every reference checked.
 *
 * References are indexes into the profile's arrays. Points in time are nanoseconds from the job's
 * start, except in the rows of the schema that are kept as they were read. Strings belong to the
 * profile, and equal strings have equal addresses.
 */
#pragma once

#include "cli/profile/clock.h"
#include "cli/profile/rows.h"
#include "cli/profile/tree.h"
#include "shared/store/reader.h"
#include "shared/util/error.h"
#include "shared/util/number.h"

#define PROFILE_FILES_MAX 65536
#define PROFILE_NONE UINT32_MAX

/* The names that every profile has. */
enum {
    NAME_UNKNOWN,
    NAME_OTHER,
    NAME_CUT,
    NAME_NO_PATH,
    NAME_SWITCHED_STACK,
    NAME_NOT_RUNNING,
};

/* A function, region, MPI call or counter, the same in all processes. */
struct name {
    const char *text;
    const char *module; /* The binary's file name, or empty. */
    const char *unit;
    Perfd__V1__Site__Kind kind;
    bool unnamed; /* Its text is only a module and an offset. */
};

/* A line of a function. */
struct location {
    const char *file;
    uint32_t line;
    uint32_t name;
    uint32_t outer;         /* For inlined code, the location of its call; or else 0. */
    uint32_t is_of_library; /* It is inlined from a library's header. A bool would leave padding. */
};

/* A place in sampled code. */
struct frame {
    uint32_t stack;
    uint32_t location;
};

struct span {
    uint64_t start_ns;
    uint64_t end_ns;
};

typedef ARRAY(struct span) span_list;

enum file_state {
    FILE_FINISHED,
    FILE_GROWING,
    FILE_ENDED_EARLY,
    FILE_EMPTY, /* Not one frame of totals is whole. */
    FILE_UNREADABLE,
};

struct wall_reading {
    uint64_t time_ns;
    uint64_t realtime_ns;
};

typedef ARRAY(struct wall_reading) wall_reading_list;

struct file {
    char *path;
    const char *name;
    const char *failure; /* Why it is FILE_UNREADABLE. */
    enum file_state state;
    struct store_health health;
    bool overflowed; /* It has more rows than a reader keeps. */
    uint32_t host;
    Perfd__V1__Node node;
    uint64_t delay_ns;              /* From the job's start to node.start_ns. */
    const struct clock *bent_clock; /* Its clock, unless that delay holds throughout. */
    uint32_t clock;
    uint64_t lag_ns;            /* The clock's local time at node.start_ns. */
    wall_reading_list readings; /* Until the clocks are aligned. */
    ARRAY(Perfd__V1__Fact) facts;
    ARRAY(Perfd__V1__Source) sources;
    ARRAY(Perfd__V1__Note) notes;
    struct map ids;    /* See link.h. */
    struct map series; /* From an id to an index plus 1, like the next. */
    struct map thieves;
    struct map gpu_ids;
};

struct process {
    Perfd__V1__Process row;
    uint32_t file;
    uint32_t parent; /* Smaller than its own index, or PROFILE_NONE. */
    int32_t rank;    /* Or -1. */
    bool undefined;  /* It stands for the file's processes whose rows were lost. */
    bool wrapper;    /* A shell, a launcher or the like, which runs the real program. */
    bool uses_mpi;
    bool left_mpi;       /* It called MPI_Finalize. */
    bool aborted;        /* It ended inside MPI_Abort. */
    uint64_t gave_up_ns; /* When it called MPI_Abort, or else ended. */
    struct span life;
    span_list pauses; /* In order, and apart. */
};

struct thread {
    Perfd__V1__Thread row;
    uint32_t process;
    int32_t number; /* Or -1. */
    struct span life;
};

struct rank {
    int32_t number;
    uint32_t process; /* The one that does its work. */
};

/* Who measured something, and where. */
struct origin {
    uint32_t thread;
    uint32_t path;
    uint32_t interval; /* 0 unless the timeline was replayed by intervals. */
};

/* One per origin. */
struct call {
    struct origin origin;
    bool timed;
    bool estimated;
    bool self_estimated; /* Its own time or a child's is estimated. */
    uint64_t calls;
    uint64_t open;
    uint64_t total_ns;
    uint64_t self_ns;
    uint64_t min_ns; /* Valid if max_ns is not 0. */
    uint64_t max_ns;
};

struct sample {
    struct origin origin;
    uint32_t stack; /* Of real functions alone, like the location. */
    uint32_t location;
    uint64_t samples;
    uint64_t cpu_ns;
    struct frame inner; /* The same, with the inlined functions. */
};

struct traffic {
    struct origin origin;
    Perfd__V1__TrafficTotal__Kind kind;
    int32_t peer; /* Or -1. */
    uint64_t count;
    uint64_t bytes;
};

struct counter {
    struct origin origin;
    uint32_t name;
    bool added;
    uint64_t count;
    double sum;
    double min;
    double max;
    bool read; /* See perfd.v1.CounterTotal. */
    bool estimated;
};

/* perfd.v1.IoTotal explains the fields. */
struct io {
    struct origin origin;
    uint32_t file;   /* A name. */
    uint32_t caller; /* The function that makes the call, or NAME_UNKNOWN. */
    bool is_write;
    bool is_tiny;
    uint64_t calls;
    uint64_t transfers;
    uint64_t bytes;
    uint64_t time_ns;
};

/* As perfd.v1.SchedTotal.State. */
enum spell_state {
    SPELL_RUNNING,
    SPELL_RUNNABLE,
    SPELL_BLOCKED,
};

/* The time in one state of the scheduler. */
struct spell {
    struct origin origin;
    enum spell_state state;
    uint32_t subject; /* A CPU; a thief or PROFILE_NONE; or a perfd.v1.SchedTotal.Block. */
    uint64_t time_ns;
    uint64_t preemptions;
    uint64_t migrations;
};

typedef ARRAY(struct spell) spell_list;

struct thief {
    Perfd__V1__Thief__Kind kind;
    const char *command;
    uint32_t pid;
    uint32_t host;
    uint32_t process; /* If it is the job's; or PROFILE_NONE. */
};

/* As perfd.v1.GpuTotal.Kind. A settled profile has no GPU_WORK_IDLE_SAMPLE. */
enum gpu_work_kind {
    GPU_WORK_KERNEL,
    GPU_WORK_COMMUNICATION,
    GPU_WORK_COPY,
    GPU_WORK_SET,
    GPU_WORK_IDLE,
    GPU_WORK_IDLE_SAMPLE,
    GPU_WORK_CALL,
    GPU_WORK_SYNC,
    GPU_WORK_OVERHEAD,
};

/* perfd.v1.GpuTotal explains the fields. */
struct gpu_work {
    struct origin origin;
    enum gpu_work_kind kind;
    uint32_t stack;
    uint32_t name;
    uint32_t device; /* Or PROFILE_NONE, like the next. */
    uint32_t shape;
    uint32_t stream;
    bool is_pageable;
    uint64_t count;
    uint64_t time_ns;
    uint64_t bytes;
    uint64_t max_ns;
    uint64_t graph_count;
    uint64_t guessed_count;
    uint64_t tiny_count;
    uint64_t starved_ns;
};

struct device {
    uint32_t host;
    uint32_t index;
    const char *uuid;
};

struct allocations {
    struct origin origin;
    uint32_t stack;
    uint32_t space; /* A name. */
    bool is_heap;   /* Else it is from CUDA. */
    uint64_t count;
    uint64_t bytes;
    uint64_t peak_bytes;
    uint64_t live_bytes;
};

/* A value that was read over time. */
struct series {
    const char *source;
    uint32_t name;
    uint32_t file;
    uint32_t process; /* PROFILE_NONE for the node's. */
    uint32_t thread;  /* PROFILE_NONE for a whole process's, or the node's. */
    bool is_level;    /* Or else it is an amount. */
    bool estimated;
};

/* The readings of a series in one interval. All zeros is an empty one. See series.h. */
struct series_sum {
    uint32_t series;
    uint32_t interval;
    bool known;
    uint64_t count;
    double sum; /* Of the amounts, or of each level times the seconds for which it held. */
    double min; /* Of a level. */
    double max;
    double covered_ns;
    double spanned_ns; /* The same, with pauses and holes. */
    struct span extent;
};

/* What views add up. The lists with origins, but the last, go by rank, thread and interval. */
struct measures {
    ARRAY(struct call) calls;
    ARRAY(struct sample) samples;
    ARRAY(struct traffic) traffic;
    ARRAY(struct counter) counters;
    ARRAY(struct io) io;
    ARRAY(struct series_sum) series;
    spell_list spells;
    ARRAY(struct gpu_work) gpu_work;
};

struct mark {
    struct origin origin;
    uint64_t time_ns;
    const char *text;
};

/* perfd.v1.Position explains the fields. A thread that polls in vain counts as inside its poll. */
struct position {
    struct origin origin;
    uint32_t stack;      /* Of the last sample, or 0. */
    uint32_t location;   /* Of the last sample. */
    uint32_t call_site;  /* The location of the open MPI call, or 0. */
    uint64_t seen_ns;    /* When the thread stood here. */
    uint64_t inside_ns;  /* For how long it had been in the innermost call, or 0 if unknown. */
    uint64_t sampled_ns; /* When the last sample was taken. */
    bool is_polling;
    Perfd__V1__Position__Wait wait;
    const char *peers;
    uint64_t communicator;
    uint32_t number;
};

/* In order of rank and thread. */
typedef ARRAY(struct position) position_list;

struct misuse {
    uint32_t name;
    Perfd__V1__Misuse__Kind kind;
    uint64_t count;
};

/* The rows of the schema, but that a process, a site and a timer are indexes into the profile. */
struct timers {
    ARRAY(Perfd__V1__Timer) rows;
    ARRAY(Perfd__V1__TimerSum) sums; /* The key of a parent is a name, or PROFILE_NONE. */
};

struct binary {
    const char *path;
    const char *build_id;
    uint32_t host;
};

struct profile {
    const char *name;      /* The folder's. */
    uint64_t realtime_ns;  /* The wall clock at the job's start, or 0 if unknown. */
    uint64_t wall_ns;      /* From the start to the last thing recorded. */
    uint32_t world_size;   /* Or 0 if unknown. */
    uint32_t main_process; /* The one that does the work of a job with no ranks, or PROFILE_NONE. */
    ARRAY(struct file) files;
    ARRAY(const char *) hosts;
    ARRAY(struct clock) clocks; /* One per host and boot. */
    bool clocks_are_refined;    /* See cli/analysis/alignment.h. */
    ARRAY(struct process) processes;
    ARRAY(struct thread) threads;
    ARRAY(struct rank) ranks; /* Those that were recorded, in order. */
    ARRAY(struct name) names;
    ARRAY(struct location) locations;
    ARRAY(struct binary) binaries; /* Those that have sites, once per file. */
    struct tree paths;             /* Measured calls, without the hidden ones. */
    struct tree stacks;            /* Sampled calls, by function. A cut one starts at NAME_CUT. */
    ARRAY(bool) real_frames;       /* By stack: see profile_frame_is_inlined(). */
    struct measures measures;
    double
        replayed_share; /* After a replay of samples: the share of all that the timeline holds. */
    ARRAY(struct mark) marks;
    ARRAY(struct series) series;
    ARRAY(struct thief) thieves;
    ARRAY(struct device) devices;
    ARRAY(Perfd__V1__GpuShape) gpu_shapes;
    ARRAY(struct gpu_work) gpu_rows; /* With nothing counted: what the timeline's entries name. */
    ARRAY(struct allocations) allocations;
    position_list positions; /* Of threads that lived as long as their process. */
    position_list hang_positions;
    ARRAY(struct misuse) misuses;
    struct timers timers;
    struct text_pool texts;
    struct map name_indexes;
    struct map location_indexes;
};

/* Loads the totals of a recording's folder, or of one of its files. */
int profile_load(const char *path, struct profile **profile, struct error *error);
void profile_destroy(struct profile *profile);

/* Returns null if none of that rank's processes was recorded. */
const struct rank *profile_find_rank(const struct profile *profile, int32_t number);

/* Returns the share of the timeline, from 0 to 1, that the recording holds. */
double profile_timeline_coverage(const struct profile *profile);

/* When perfd attached to agents whose totals reach further back; or 0. */
uint64_t profile_late_start_ns(const struct profile *profile);

/* Whether its MPI calls come from `perfd attach --inject`. */
bool profile_is_injected(const struct profile *profile);

/* What recording the job took. */
struct cost {
    uint64_t daemon_cpu_ns;
    uint64_t daemon_max_rss_bytes;
    uint64_t inside_job_ns; /* Estimated: measuring and sampling. */
    uint64_t job_cpu_ns;    /* What to compare them with. */
};

struct cost profile_cost(const struct profile *profile);

/* Returns the first file's value of a fact, or null. */
const char *profile_fact(const struct profile *profile, const char *key);

/* Converts a point on a file's monotonic clock to its host's local time: see clock.h. */
static inline uint64_t file_local_ns(const struct file *file, uint64_t monotonic_ns)
{
    return add_capped(subtract_capped(monotonic_ns, file->node.start_ns), file->lag_ns);
}

/* Converts it to the job's time. */
static inline uint64_t file_time_ns(const struct file *file, uint64_t monotonic_ns)
{
    if (UNLIKELY(file->bent_clock))
        return clock_job_ns(file->bent_clock, file_local_ns(file, monotonic_ns));
    return add_capped(subtract_capped(monotonic_ns, file->node.start_ns), file->delay_ns);
}

/* Returns the time whose timeline was not stored because of the size limit; it may be empty. */
struct span file_timeline_cut(const struct file *file);

static inline uint64_t span_length_ns(struct span span)
{
    return subtract_capped(span.end_ns, span.start_ns);
}

/* Returns how much of a span lies outside a process's pauses. */
uint64_t process_recorded_ns(const struct process *process, struct span span);

/* Returns the file name of the process's program, allocated. */
char *process_program(const struct process *process);

static inline const struct process *profile_process_of(const struct profile *profile,
                                                       uint32_t thread)
{
    return &profile->processes.items[profile->threads.items[thread].process];
}

static inline uint32_t profile_clock_of(const struct profile *profile, uint32_t thread)
{
    return profile->files.items[profile_process_of(profile, thread)->file].clock;
}

/* Whether a process belongs to the launcher: the job has ranks, and it has none. */
static inline bool profile_is_launcher(const struct profile *profile, const struct process *process)
{
    return profile->ranks.count > 0 && process->rank < 0 && !process->undefined;
}

static inline bool profile_is_growing(const struct profile *profile)
{
    array_for_each(file, &profile->files) {
        if (file->state == FILE_GROWING)
            return true;
    }
    return false;
}

static inline const struct name *profile_path_name(const struct profile *profile, uint32_t path)
{
    return &profile->names.items[profile->paths.nodes.items[path].name];
}

static inline bool profile_path_is_mpi(const struct profile *profile, uint32_t path)
{
    return profile_path_name(profile, path)->kind == PERFD__V1__SITE__KIND__MPI;
}

/* Whether a sampled stack's innermost frame is a function of MPI, or the agent's wrapper of one. */
bool profile_frame_is_mpi(const struct profile *profile, uint32_t stack);

/* For a sample's `inner` stack, or a caller's: was its innermost function always inlined? */
static inline bool profile_frame_is_inlined(const struct profile *profile, uint32_t stack)
{
    return stack < profile->real_frames.count && !profile->real_frames.items[stack];
}

/* Returns for each path, allocated, whether neither it nor a caller is an MPI call. */
bool *profile_find_paths_outside_mpi(const struct profile *profile);

/* Whether a path is a call, and not the root or one that only groups its children. */
static inline bool profile_path_is_call(const struct profile *profile, uint32_t path)
{
    uint32_t name = profile->paths.nodes.items[path].name;

    return path != 0 && name != NAME_NO_PATH && name != NAME_SWITCHED_STACK;
}

/* The path around an I/O call. */
static inline uint32_t io_region(const struct profile *profile, const struct io *io)
{
    uint32_t path = io->origin.path;

    return path && profile_path_name(profile, path)->kind == PERFD__V1__SITE__KIND__IO
               ? profile->paths.nodes.items[path].parent
               : path;
}

static inline bool traffic_is_sent(const struct traffic *traffic)
{
    return traffic->kind == PERFD__V1__TRAFFIC_TOTAL__KIND__SENT ||
           traffic->kind == PERFD__V1__TRAFFIC_TOTAL__KIND__COLLECTIVE_SENT;
}

static inline bool traffic_is_received(const struct traffic *traffic)
{
    return traffic->kind == PERFD__V1__TRAFFIC_TOTAL__KIND__RECEIVED ||
           traffic->kind == PERFD__V1__TRAFFIC_TOTAL__KIND__COLLECTIVE_RECEIVED;
}
