/*
 * A recording, loaded: all its files joined, with every reference checked.
 *
 * References are indexes into the profile's arrays. Points in time are nanoseconds from the job's
 * start, except in the rows of the schema that are kept as they were read. Strings belong to the
 * profile, and equal strings have equal addresses.
 */
#pragma once

#include "cli/profile/file.h"
#include "cli/profile/measures.h"
#include "cli/profile/rows.h"
#include "cli/profile/tree.h"
#include "shared/util/error.h"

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

struct thief {
    Perfd__V1__Thief__Kind kind;
    const char *command;
    uint32_t pid;
    uint32_t host;
    uint32_t process; /* If it is the job's; or PROFILE_NONE. */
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
    double replayed_share; /* After a replay of samples: the share that the timeline holds. */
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

/* Returns how much of a span lies outside a process's pauses. */
uint64_t process_recorded_ns(const struct process *process, struct span span);

/* Whether a binary, by its file name, is one of perfd's own libraries. */
bool module_is_of_perfd(const char *module);
/* Those, and what perfd loads for one MPI, such as mpi-mpich.so. */
bool module_has_wrappers(const char *module);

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
