/* One side of a comparison: a profile, reduced to times under names that outlast a rebuild. */
#pragma once

#include "cli/views/query.h"

enum part {
    PART_REGIONS,
    PART_HOTSPOTS,
    PART_MPI,
    PART_COUNT,
};

/* A time, and how much of it other tasks on the machine cannot have caused. */
struct amount {
    double time_s;
    double own_s;   /* Without the waits for a CPU. */
    double work_s;  /* Also without the waits for other threads: in MPI, in OpenMP, or blocked. */
    double slack_s; /* For how long those other threads may have lacked a CPU. */
};

struct item {
    const char *name;
    const char *module; /* Of a hotspot. */
    enum part part;
    bool estimated;
    struct amount mean;    /* Over the ranks, like the next two. */
    double self_s;         /* Without its children and its waits for a CPU. */
    double calls;          /* Or samples. */
    struct amount slowest; /* The largest of any rank, field by field. */
};

struct run {
    const char *path; /* As the user gave it. */
    const struct profile *profile;
    double rank_count; /* At least 1. */
    ARRAY(struct item) items;
    struct map indexes[PART_COUNT]; /* From a name to an index plus 1. */
    bool has[PART_COUNT];           /* Whether anything of the kind was recorded. */
    double sampled_s;               /* All CPU time in samples, per rank. */
    double lost_share;              /* Of the samples. */

    /* Set by wall_measure(). */
    struct amount wall;
    double cpu_share; /* The part of its time that the busiest thread ran, when it wanted to. */
    double spare_s;   /* The most CPU time that other tasks can have had on one host's CPUs. */
    struct thread_load *loads; /* By thread. */
    bool *waits;               /* By path: whether it is, or is inside, a call that waits. */

    text_list names;
};

struct thread_load {
    double queued_s; /* Waiting for a CPU. */
    double slack_s;  /* The longest such time of any other thread. */
};

/* With `uses_sched` false, the scheduler's data is ignored. Only the query's region counts. */
void run_init(struct run *run, const char *path, const struct profile *profile,
              const struct query *query, bool uses_sched);
void run_finish(struct run *run);

/* Returns null if the run has no such item. */
const struct item *run_find(const struct run *run, enum part part, const char *name);

void wall_measure(struct run *run, bool uses_sched);

static inline double seconds_of(uint64_t time_ns)
{
    return (double)time_ns / (double)NS_PER_S;
}
