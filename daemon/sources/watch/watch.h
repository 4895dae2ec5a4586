/*
 * One kind of perf event on all of the job's threads. A process that is `followed` has one event
 * per CPU, which its threads and children inherit, and all events of a CPU share a buffer. In any
 * other, each thread gets an event and a buffer of its own, once it has been seen.
 */
#pragma once

#include "daemon/sources/watch/buffer.h"

/* What every record of a watch ends or begins with. PERF_SAMPLE_CPU may be added. */
#define WATCH_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct watch_plan {
    struct perf_event_attr model;
    size_t cpu_bytes_max;   /* A CPU's buffer, on a node with few. */
    size_t cpu_bytes_usual; /* The same, with many. */
    size_t thread_bytes;
    int spare_descriptors; /* It leaves this many to what matters more. */

    void *context;
    /* Fits the event to a buffer that may be smaller than was wished. May be null. */
    void (*fit)(void *context, struct perf_event_attr *attributes, size_t buffer_bytes);
    /* Tells how opening an event for a thread that was already running went. */
    void (*opened_late)(void *context, struct thread *thread, int result);
    /* Gets the records in the order of their times, but for those that tell of a loss. */
    void (*take)(void *context, const struct perf_event_header *header,
                 const struct perf_buffer *buffer, uint64_t time_ns);
};

struct watch;

/* An event that only carries records, and that any user may open where perf_event is allowed. */
struct perf_event_attr watch_idle_event(void);
/* Tries whether this user may open an event. If not, says why and what to do. */
int watch_probe(struct error *reason);
/* Says why watch_each_cpu() or watch_thread() failed. */
int watch_explain(int result, struct error *reason);

struct watch *watch_create(struct recorder *recorder, const struct watch_plan *plan);
void watch_destroy(struct watch *watch);

/* How many events there are once this process too has inherited ones. */
size_t watch_next_event_count(const struct watch *watch, const struct process *process);
/* Both return -ENOBUFS if no more memory may be locked. The first covers all known threads. */
int watch_each_cpu(struct watch *watch, const struct process *process, bool from_exec);
int watch_thread(struct watch *watch, struct thread *thread, bool from_exec);
/* Takes back the last watch_each_cpu(). */
void watch_undo(struct watch *watch);
void watch_remove_thread(struct watch *watch, struct thread *thread);

/* Returns whether records may have been lost since the last drain. */
bool watch_drain(struct watch *watch, uint64_t horizon_ns);
/* Gives events to the new threads of processes that are not followed. */
void watch_follow_threads(struct watch *watch);
/* Does a buffer hold a record that is no sample? */
bool watch_has_news(struct watch *watch);
/* If `thorough`, it also asks the kernel for the losses that no record has told of yet. */
uint64_t watch_lost_count(struct watch *watch, bool thorough);
