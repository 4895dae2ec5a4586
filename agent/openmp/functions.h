/* The functions of libgomp that the module stands in for, by the shape of their calls. */
#pragma once

/* Name, version, and what is waited for. */
#define GOMP_WAITS(X)                                             \
    X(GOMP_barrier, "GOMP_1.0", OPENMP_BARRIER_WAIT)              \
    X(GOMP_barrier_cancel, "GOMP_4.0", OPENMP_BARRIER_WAIT)       \
    X(GOMP_loop_end, "GOMP_1.0", OPENMP_FOR_WAIT)                 \
    X(GOMP_loop_end_cancel, "GOMP_4.0", OPENMP_FOR_WAIT)          \
    X(GOMP_sections_end, "GOMP_1.0", OPENMP_SECTIONS_WAIT)        \
    X(GOMP_sections_end_cancel, "GOMP_4.0", OPENMP_SECTIONS_WAIT) \
    X(GOMP_taskwait, "GOMP_2.0", OPENMP_TASKWAIT)                 \
    X(GOMP_taskgroup_end, "GOMP_4.0", OPENMP_TASKGROUP_WAIT)      \
    X(GOMP_critical_start, "GOMP_1.0", OPENMP_CRITICAL_WAIT)      \
    X(GOMP_critical_name_start, "GOMP_1.0", OPENMP_CRITICAL_WAIT) \
    X(GOMP_ordered_start, "GOMP_1.0", OPENMP_ORDERED_WAIT)        \
    X(GOMP_atomic_start, "GOMP_1.0", OPENMP_ATOMIC_WAIT)          \
    X(omp_set_lock, "OMP_3.0", OPENMP_LOCK_WAIT)                  \
    X(omp_set_lock_, "OMP_3.0", OPENMP_LOCK_WAIT)                 \
    X(omp_set_nest_lock, "OMP_3.0", OPENMP_LOCK_WAIT)             \
    X(omp_set_nest_lock_, "OMP_3.0", OPENMP_LOCK_WAIT)

/* Name, version, and the count of arguments after the body and its data. */
#define GOMP_REGIONS(X)                                       \
    X(GOMP_parallel, "GOMP_4.0", 2)                           \
    X(GOMP_parallel_reductions, "GOMP_5.0", 2)                \
    X(GOMP_parallel_sections, "GOMP_4.0", 3)                  \
    X(GOMP_parallel_loop_static, "GOMP_4.0", 6)               \
    X(GOMP_parallel_loop_dynamic, "GOMP_4.0", 6)              \
    X(GOMP_parallel_loop_guided, "GOMP_4.0", 6)               \
    X(GOMP_parallel_loop_runtime, "GOMP_4.0", 5)              \
    X(GOMP_parallel_loop_nonmonotonic_dynamic, "GOMP_4.5", 6) \
    X(GOMP_parallel_loop_nonmonotonic_guided, "GOMP_4.5", 6)  \
    X(GOMP_parallel_loop_nonmonotonic_runtime, "GOMP_5.0", 5) \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime, "GOMP_5.0", 5)

/* The same. An older GCC passes GOMP_task fewer, and says in its flags which ones count. */
#define GOMP_TASKS(X)               \
    X(GOMP_task, "GOMP_2.0", 8)     \
    X(GOMP_taskloop, "GOMP_4.5", 9) \
    X(GOMP_taskloop_ull, "GOMP_4.5", 9)

/* These two are only called. */
#define GOMP_QUERIES(X)       \
    X(omp_get_thread_num, , ) \
    X(omp_get_num_threads, , )

#define GOMP_FUNCTIONS(X) GOMP_WAITS(X) GOMP_REGIONS(X) GOMP_TASKS(X) GOMP_QUERIES(X)

#define GOMP_ENUMERATE(name, version, detail) FUNCTION_##name,
enum gomp_function {
    GOMP_FUNCTIONS(GOMP_ENUMERATE) FUNCTION_COUNT
};
