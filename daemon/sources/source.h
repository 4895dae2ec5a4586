/* A source brings one kind of data into the recording. Each of its functions may be null. */
#pragma once

#include "daemon/job/tasks.h"

struct source_type {
    /* It starts before the others, so that its children inherit none of their mappings. */
    bool forks;

    /*
     * Returns the state that the other functions get, or null if none of them is to be called. With
     * no `start`, the state is the recorder.
     */
    void *(*start)(struct recorder *recorder);
    /* A process that perfd-run is about to turn into the job. */
    void (*join)(void *state, struct process *process);
    /* A process that waits for this, since it has just loaded a program or been forked. */
    void (*hold)(void *state, struct process *process);
    /* Takes in what happened up to this time, and leaves what is later. */
    void (*drain)(void *state, uint64_t horizon_ns);
    /* Between drains: asks for one if it cannot wait. It must touch as little memory as it can. */
    void (*glance)(void *state);
    /* Brings its rows up to date, since they are about to be written. */
    void (*snapshot)(void *state);
    /* Takes the present stack of every thread. */
    void (*look)(void *state);
    /* The job has ended and its totals are stored: takes in last values, and may wait for them. */
    void (*conclude)(void *state);

    /* The process has just ended, and /proc may still have its totals. */
    void (*notice_end)(void *state, struct process *process);
    /* The process is done with the program that it ran, by exec or by ending. */
    void (*end_program)(void *state, struct process *process);
    void (*remove_thread)(void *state, struct thread *thread);
    void (*remove_process)(void *state, struct process *process);
    void (*stop)(void *state);
};

extern const struct source_type sample_source;
extern const struct source_type scan_source;
extern const struct source_type sched_source;
extern const struct source_type probe_source;
extern const struct source_type agent_source;
extern const struct source_type counters_source;
extern const struct source_type gpu_source;
extern const struct source_type openmp_source;
extern const struct source_type usage_source;
extern const struct source_type hang_source;
extern const struct source_type coverage_source;
extern const struct source_type node_source;
extern const struct source_type plugins_source;
extern const struct source_type gpu_counters_source;

#define SOURCE_TYPE_COUNT 14

/* In the order of draining: samples and new processes come before the rings that they join. */
extern const struct source_type *const source_types[SOURCE_TYPE_COUNT];

#define SOURCES_EACH(recorder, function, ...)                                                 \
    do {                                                                                      \
        for (size_t each = 0; each < SOURCE_TYPE_COUNT; each++) {                             \
            if (source_types[each]->function && (recorder)->source_states[each])              \
                source_types[each]->function((recorder)->source_states[each], ##__VA_ARGS__); \
        }                                                                                     \
    } while (0)
