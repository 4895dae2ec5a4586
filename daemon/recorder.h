/* One job on one node: its processes, the sources that watch them, and the recording they fill. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/job/node_pauses.h"
#include "daemon/record/dictionary.h"
#include "daemon/record/series.h"
#include "daemon/record/timebase.h"
#include "daemon/sources/source.h"

/*
 * A drain costs mostly by waking with cold caches, so drains are rare while the job is quiet.
 * Between them, the sources glance this often at whether one is needed, until the job is calm.
 */
#define RECORDER_GLANCE_NS (16 * NS_PER_MS)

/* A segment, or the reason why a process has none, as it came from an agent. */
struct handover {
    pid_t pid;
    int fd; /* -1 with an error. */
    int error;
    uint64_t received_ns;
};

struct recorder {
    const struct daemon_options *options;
    struct event_base *events;

    struct ledger ledger;
    struct dictionary dictionary;
    struct timeline timeline;
    struct node_pauses node_pauses;
    struct gpu_node *gpu;
    size_t heap_total_count; /* The heap's share of LEDGER_MEMORY_TOTALS. */
    struct outbox *outbox;
    struct binary_set *binaries;
    Perfd__V1__Node *node;
    Perfd__V1__Source *source_rows[SOURCE_COUNT];

    /* Both are read at the start of each drain, whose horizon is the second one's time. */
    struct timebase counter_time;
    struct timebase monotonic_time;

    ARRAY(struct process *) processes;
    struct map processes_by_pid;
    struct map threads_by_tid;

    void *source_states[SOURCE_TYPE_COUNT];
    ARRAY(struct handover) handovers;
    bool kernel_is_sampled;
    bool samples_are_traced; /* Through ptrace. */
    bool records_were_lost;  /* What perf_event said of the job's tasks may have holes. */
    uint64_t last_loss_ns;   /* When that was last found. */

    struct event *drain_event; /* Made active by recorder_drain_within(); may be null. */
    uint64_t next_drain_ns;
    uint64_t drain_interval_ns;
    uint64_t calm_since_ns; /* No process has started or changed since. */
    bool has_bursts;        /* A buffer has filled fast, so the job never counts as calm. */
    bool snapshot_is_wanted;
    bool job_has_ended;
    char *alarm; /* Until it has been told. */
    text_list warnings;
    size_t shown_warnings;
};

/* Takes over the sink. */
struct recorder *recorder_create(const struct daemon_options *options, struct event_base *events,
                                 struct sink *sink);
void recorder_destroy(struct recorder *recorder);

struct process *recorder_join(struct recorder *recorder, pid_t pid);

/* A drain is these two in turn. Between them, the caller takes in what agents have sent. */
void recorder_take_horizon(struct recorder *recorder);
void recorder_drain(struct recorder *recorder);

void recorder_drain_within(struct recorder *recorder, uint64_t time_ns);
/* A process has started or changed, so more is likely to happen soon. */
void recorder_expect_activity(struct recorder *recorder);
/* How long the sources may go unwatched from now on. */
uint64_t recorder_glance_interval_ns(const struct recorder *recorder);

void recorder_set_fact(struct recorder *recorder, const char *key, const char *value);
void recorder_set_source(struct recorder *recorder, enum source_id id, enum source_state state,
                         const char *reason);
/* Tells the reader of the recording something, once. `source` may be null. */
void recorder_note(struct recorder *recorder, const char *source, const char *format, ...)
    PRINTF_LIKE(3);
/* Has a perfd-run tell its user, once. */
void recorder_warn(struct recorder *recorder, const char *text);
/* The same, but at once, and after writing all that there is. */
void recorder_alarm(struct recorder *recorder, const char *text);
