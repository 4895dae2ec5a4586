/* The frame of the MPI test jobs: the first argument names the scenario to run. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* GCC takes MPICH's MPI_STATUSES_IGNORE for an array that is too small. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif

#define WORLD MPI_COMM_WORLD

#define CHECK(condition)                                                           \
    do {                                                                           \
        if (!(condition)) {                                                        \
            fprintf(stderr, "%s:%d: false: %s\n", __FILE__, __LINE__, #condition); \
            exit(1);                                                               \
        }                                                                          \
    } while (0)

/* The library's own definition of a function, which perfd does not see being called. */
#define UNSEEN(name) ((__typeof__(name) *)find_in_library(#name))

static inline void *find_in_library(const char *name)
{
    Dl_info library;

    CHECK(dladdr(dlsym(RTLD_DEFAULT, "PMPI_Comm_rank"), &library));
    return dlsym(dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD), name);
}

struct scenario {
    const char *name;
    void (*run)(void);
};

static int rank;
static int thread_level = MPI_THREAD_SINGLE;
static char out[1 << 16], in[1 << 16];

/* The list ends with an empty scenario. */
static inline int run_scenario(int argc, char **argv, const struct scenario *scenario)
{
    CHECK(argc == 2);
    while (scenario->name && strcmp(scenario->name, argv[1]) != 0)
        scenario++;
    CHECK(scenario->name);
    memset(out, 1, sizeof(out));
    memset(in, 0, sizeof(in));
    if (thread_level == MPI_THREAD_SINGLE)
        MPI_Init(&argc, &argv);
    else
        MPI_Init_thread(&argc, &argv, thread_level, &thread_level);
    MPI_Comm_rank(WORLD, &rank);
    scenario->run();
    MPI_Finalize();
    return 0;
}
