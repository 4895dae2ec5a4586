/*
 * The part of OpenMP's interface for tools that the module uses. The standard fixes these numbers
 * and layouts, and GCC has no omp-tools.h.
 */
#pragma once

#include <stdint.h>

enum ompt_event {
    OMPT_PARALLEL_BEGIN = 3,
    OMPT_PARALLEL_END = 4,
    OMPT_TASK_CREATE = 5,
    OMPT_TASK_SCHEDULE = 6,
    OMPT_IMPLICIT_TASK = 7,
    OMPT_SYNC_REGION_WAIT = 16,
    OMPT_WORK = 20,
    OMPT_MUTEX_ACQUIRE = 26,
    OMPT_MUTEX_ACQUIRED = 27,
    OMPT_NEST_LOCK = 28,
};

enum ompt_endpoint {
    OMPT_BEGIN = 1,
    OMPT_END,
};

enum ompt_work {
    OMPT_WORK_LOOP = 1,
    OMPT_WORK_SECTIONS,
    OMPT_WORK_SINGLE_EXECUTOR,
    OMPT_WORK_SINGLE_OTHER,
    OMPT_WORK_TASKLOOP = 7,
    OMPT_WORK_LOOP_STATIC = 10,
    OMPT_WORK_LOOP_OTHER = 13,
};

enum ompt_sync {
    OMPT_BARRIER = 1,
    OMPT_BARRIER_IMPLICIT,
    OMPT_BARRIER_EXPLICIT,
    OMPT_BARRIER_IMPLEMENTATION,
    OMPT_TASKWAIT,
    OMPT_TASKGROUP,
    OMPT_REDUCTION,
    OMPT_BARRIER_WORKSHARE,
    OMPT_BARRIER_PARALLEL,
    OMPT_BARRIER_TEAMS,
};

enum ompt_mutex {
    OMPT_MUTEX_LOCK = 1,
    OMPT_MUTEX_TEST_LOCK,
    OMPT_MUTEX_NEST_LOCK,
    OMPT_MUTEX_TEST_NEST_LOCK,
    OMPT_MUTEX_CRITICAL,
    OMPT_MUTEX_ATOMIC,
    OMPT_MUTEX_ORDERED,
};

enum ompt_task_status {
    OMPT_TASK_COMPLETE = 1,
    OMPT_TASK_YIELD,
    OMPT_TASK_CANCEL,
    OMPT_TASK_DETACH,
    OMPT_TASK_SWITCH = 7,
};

#define OMPT_TASK_IS_IMPLICIT 2
#define OMPT_TASK_IS_EXPLICIT 4
#define OMPT_PARALLEL_IS_LEAGUE 0x40000000

typedef void (*ompt_function)(void);
typedef ompt_function (*ompt_lookup)(const char *name);
typedef int (*ompt_set_callback)(enum ompt_event event, ompt_function callback);

struct ompt_tool {
    int (*initialize)(ompt_lookup lookup, int initial_device, void *tool_data);
    void (*finalize)(void *tool_data);
    uint64_t tool_data;
};

/* A runtime calls this before anything else. Null means that there is no tool. */
struct ompt_tool *ompt_start_tool(unsigned version, const char *runtime);
