/*
 * An OTF2 trace in the making. A survey of the timeline finds the communicators. A second reading
 * spools each file's events, and writes its locations. The definitions come last.
 *
 * A reference in the trace is an index into a list here. The first groups and locations are the
 * world's ranks and their main threads, whether they were selected and recorded or not.
 */
#pragma once

#include <signal.h>

#include "cli/export/export.h"
#include "cli/export/otf2/communicators.h"
#include "cli/export/otf2/holes.h"
#include "cli/export/otf2/regions.h"
#include "cli/export/otf2/spool.h"

/* Score-P's name for its files, which Scalasca looks for. */
#define TRACE_NAME "traces"

/* The share of the progress that the survey stands for. */
#define TRACE_SURVEY_SHARE 0.2

/* The kinds of the spool's entries, and their values. */
enum {
    ENTRY_ENTER,  /* A region. */
    ENTRY_LEAVE,  /* A region. */
    ENTRY_METRIC, /* A metric, the bits of a double. */
    ENTRY_SPAN,   /* A region, its length, bytes. */
    ENTRY_RECORD, /* Plus a perfd.v1.EventChunk.Record, with its values. */
};

enum {
    ATTRIBUTE_BYTES
};

/* A process, or its use of one GPU. */
struct trace_group {
    uint32_t process; /* PROFILE_NONE for a rank that was not recorded. */
    uint32_t device;  /* Or PROFILE_NONE. */
    uint32_t creator; /* With a device: the process's own group. */
};

enum location_kind {
    LOCATION_THREAD,
    LOCATION_GPU_CALLS, /* A thread's calls of a GPU's API, whose times do not nest with its own. */
    LOCATION_STREAM,
    LOCATION_METRICS,
};

/* It is a key, and has no padding. */
struct location_key {
    uint32_t kind;
    uint32_t group;
    uint32_t subject; /* A thread or a stream. */
    uint32_t lane;    /* What overlaps the work on one lane goes to the next. */
};

struct trace_location {
    struct location_key key;
    struct spool_queue queue;
    struct map open_tickets; /* See mpi.h. */
    bool is_written;
    uint64_t event_count;
};

/* A class with one member, or an instance of one. */
struct trace_metric {
    uint32_t name;
    const char *suffix; /* For what is counted of the call with that name; or null. */
    const char *unit;
    OTF2_MetricMode mode;
    OTF2_MetricType type;
    bool is_series;
    bool is_instance; /* The fields below are an instance's. */
    OTF2_MetricScope scope_kind;
    uint32_t scope; /* A location, a group or a host. */
    uint32_t class;
    uint32_t recorder;
};

struct trace {
    struct export *export;
    struct profile *profile;
    struct timeline_selection selection;
    uint32_t world_size;
    struct communicators communicators;
    struct holes holes;
    struct spool spool;
    OTF2_Archive *archive;
    OTF2_AttributeList *attributes;
    char *failure; /* The library's first complaint. */

    ARRAY(struct trace_group) groups;
    ARRAY(struct trace_location *) locations;
    ARRAY(struct region) regions;
    ARRAY(struct trace_metric) metrics;
    ARRAY(uint32_t) windows;      /* Their communicators. */
    ARRAY(uint32_t) name_regions; /* By name: an index plus 1, like the values of the maps. */
    struct map group_indexes;
    struct map location_indexes;
    struct map metric_indexes;

    uint64_t event_count;
    uint64_t end_ns;
    uint64_t unpaired_count; /* The records that fell into holes. */
    uint64_t unplaced_count; /* Those whose peer or window is unknown. */
};

/* The location that is being written. */
struct writer {
    struct trace *trace;
    struct trace_location *location;
    OTF2_EvtWriter *events;
    uint64_t time_ns;
    struct map sums; /* From a metric to the bits of its sum so far. */
};

/* Set by a signal that is to end the export. */
extern volatile sig_atomic_t trace_signal;

static inline bool trace_goes_on(const struct trace *trace)
{
    return !trace->failure && !trace->spool.code && !trace_signal;
}

/* It refuses a world that is too large, and then needs no trace_finish(). */
int trace_init(struct trace *trace, struct export *export, struct error *error);
void trace_finish(struct trace *trace);

/* The world rank of a process that stands for one; or PROFILE_NONE. */
uint32_t trace_rank(const struct trace *trace, uint32_t process);

/* Each returns a reference, after adding what is new. */
uint32_t trace_group(struct trace *trace, uint32_t process, uint32_t device);
uint32_t trace_location(struct trace *trace, struct location_key key);
uint32_t trace_thread_location(struct trace *trace, uint32_t thread);
uint32_t trace_call_region(struct trace *trace, uint32_t name);
uint32_t trace_gpu_region(struct trace *trace, const struct gpu_work *work);
uint32_t trace_metric_class(struct trace *trace, struct trace_metric metric);

/* Writes a value at the writer's time. A metric that accumulates takes what is to be added. */
void writer_put_metric(struct writer *writer, uint32_t metric, double value);

/* Takes all the steps below, until trace_goes_on() says no. */
void trace_write_archive(struct trace *trace, const char *folder);

void trace_survey(struct trace *trace);
void trace_gather(struct trace *trace);
void trace_write_location(struct trace *trace, uint32_t index);
void trace_write_definitions(struct trace *trace);
