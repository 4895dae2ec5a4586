/* What the daemon is asked to record. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "daemon/net/options.h"
#include "shared/segment/counters.h"
#include "shared/segment/handover.h"
#include "shared/util/quantity.h"
#include "shared/util/text.h"

/* Sets of sources are masks of 1 << id. */
enum source_id {
    SOURCE_SAMPLE,
    SOURCE_REGIONS,
    SOURCE_MPI,
    SOURCE_SCHED,
    SOURCE_CUDA,
    SOURCE_OPENMP,
    SOURCE_NODE,
    SOURCE_IO,
    SOURCE_HEAP,
    SOURCE_PROBE,
    SOURCE_COUNT,
};

/* Those for which the agent is preloaded. */
#define SOURCES_OF_AGENT                                                               \
    (1U << SOURCE_REGIONS | 1U << SOURCE_MPI | 1U << SOURCE_OPENMP | 1U << SOURCE_IO | \
     1U << SOURCE_HEAP | 1U << SOURCE_PROBE)

static inline const char *source_name(enum source_id id)
{
    static const char *const names[SOURCE_COUNT] = {"sample", "regions", "mpi", "sched", "cuda",
                                                    "openmp", "node",    "io",  "heap",  "probe"};

    return names[id];
}

/* One --plugin. */
struct plugin_option {
    char *path;                          /* Absolute, once it has been checked. */
    char *arguments;                     /* May be empty. */
    uint32_t kind;                       /* A perfd_plugin_kind, or 0 with a refusal. */
    char *refusal;                       /* Why it is not run, or null. */
    const struct perfd_plugin *built_in; /* Or null. With one, `path` is the source's name. */
};

/* One --probe. */
struct probe_option {
    char *library; /* A name or a path, or null for every file of the job. */
    char *glob;
};

#define GPU_COUNTERS_MAX 16
#define GPU_COUNTER_NAME_SIZE 200

/* --gpu-counters. */
struct gpu_counter_options {
    struct gpu_counter {
        char name[GPU_COUNTER_NAME_SIZE]; /* The alias, or else the metric. */
        char metric[GPU_COUNTER_NAME_SIZE];
    } items[GPU_COUNTERS_MAX];
    size_t count;
    bool keeps;      /* It does not give way to a profiler in the job. */
    bool ranks_join; /* Each has a perfd-run, and perhaps its own CUDA_VISIBLE_DEVICES. */
};

struct daemon_options {
    char *job_key;
    char *output;    /* The recording's folder, as an absolute path. It exists if a copy is kept. */
    text_list facts; /* KEY=VALUE, for the job view. */
    uint64_t start_ns;     /* When perfd-run started, on CLOCK_MONOTONIC. */
    uint32_t world_size;   /* As the launcher gives it, or 0. */
    bool agent_comes_late; /* The launcher runs without it; each rank gets it through a relay. */

    struct net_options net;

    bool injects; /* An attachment turns injected MPI wrappers on. */
    uint32_t sources;
    uint32_t rate_hz;
    uint32_t max_perf_events; /* Past this many ranks × CPUs, threads are sampled one by one. */

    uint64_t hang_ns; /* 0 for never. */

    bool timeline;
    rank_list timeline_ranks;
    uint64_t max_bytes;

    text_list include;
    text_list exclude;
    uint32_t max_depth; /* 0 for no limit. */

    bool removes_python_maps;       /* perfd-run turned them on. */
    const char *python_map_refusal; /* Why it did not, or null. */

    text_list symbols;                 /* BINARY=FILE */
    struct symbol_files *symbol_files; /* Those, once they are read; or null. Not owned. */

    ARRAY(struct counter_definition) counters;
    struct gpu_counter_options gpu_counters;
    ARRAY(struct plugin_option) plugins;
    ARRAY(struct probe_option) probes;
    const char *cuda_refusal; /* Why perfd-run did not set the cuda module up, or null. */
    char *working_folder;     /* perfd-run's, for the plugins; may be null. */

    /* What the job's agents were told. The daemon listens on agent.socket. */
    struct agent_settings agent;
};
