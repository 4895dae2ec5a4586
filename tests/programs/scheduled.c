/* Threads that run, sleep, share a CPU or move, and print what they themselves measured. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <perfd.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include "measured.h"

/* Prints the region's name, its wall time and its CPU time. */
static void measure(const char *name, void (*run)(long), long amount)
{
    perfd_begin(name);

    double wall_s = read_s(CLOCK_MONOTONIC);
    double cpu_s = read_s(CLOCK_THREAD_CPUTIME_ID);
    run(amount);
    cpu_s = read_s(CLOCK_THREAD_CPUTIME_ID) - cpu_s;
    wall_s = read_s(CLOCK_MONOTONIC) - wall_s;
    perfd_end(name);
    printf("%s %f %f\n", name, wall_s, cpu_s);
    fflush(stdout);
}

static void burn(long milliseconds)
{
    burn_ms(milliseconds);
}

static void nap(long milliseconds)
{
    usleep((useconds_t)milliseconds * 1000);
}

static void bind_to(const char *variable)
{
    const char *number = getenv(variable);
    cpu_set_t set;

    CHECK(number);
    CPU_ZERO(&set);
    CPU_SET((size_t)strtol(number, NULL, 10), &set);
    CHECK(sched_setaffinity(0, sizeof(set), &set) == 0);
}

static void *side_thread(void *unused)
{
    measure("side_sleep", nap, 200);
    measure("side_compute", burn, 100);
    return unused;
}

static void states(void)
{
    pthread_t side;

    CHECK(pthread_create(&side, NULL, side_thread, NULL) == 0);
    measure("compute", burn, 300);
    measure("sleep", nap, 400);
    pthread_join(side, NULL);
    if (fork() == 0) {
        measure("child_sleep", nap, 200);
        _exit(0);
    }
    wait(NULL);
}

static void paused(void)
{
    measure("sleep", nap, 200);
    perfd_pause();
    nap(600);
    perfd_resume();
}

/* The parent of vfork waits as one does for a disk, and needs none. */
static void await_child(long milliseconds)
{
    /* NOLINTBEGIN(clang-analyzer-*vfork,clang-analyzer-unix.Vfork) */
    if (vfork() == 0) {
        nap(milliseconds);
        _exit(0);
    }
    /* NOLINTEND(clang-analyzer-*vfork,clang-analyzer-unix.Vfork) */
    wait(NULL);
}

static void uninterruptible(void)
{
    measure("await", await_child, 300);
    measure("sleep", nap, 100);
}

static void *crowded_thread(void *unused)
{
    measure("compute", burn, 250);
    return unused;
}

static void crowd(void)
{
    pthread_t other;

    bind_to("FIRST_CPU");
    CHECK(pthread_create(&other, NULL, crowded_thread, NULL) == 0);
    crowded_thread(NULL);
    pthread_join(other, NULL);
}

static void hop(long count)
{
    for (long i = 0; i < count; i++) {
        bind_to(i % 2 ? "FIRST_CPU" : "SECOND_CPU");
        burn_ms(2);
    }
}

static void migrate(void)
{
    bind_to("FIRST_CPU");
    measure("hop", hop, 100);
    measure("stay", burn, 20);
}

static void *yield_often(void *unused)
{
    REPEAT(300000)
        sched_yield();
    return unused;
}

/* It switches far more often than a buffer holds, once a line of input has come. */
static void storm(void)
{
    pthread_t other;

    bind_to("FIRST_CPU");
    puts("ready");
    fflush(stdout);
    CHECK(getchar() == '\n');
    CHECK(pthread_create(&other, NULL, yield_often, NULL) == 0);
    yield_often(NULL);
    pthread_join(other, NULL);
    puts("calm");
    fflush(stdout);
    CHECK(getchar() == '\n');
    measure("sleep", nap, 300);
}

static void *exec_sleep(void *unused)
{
    CHECK(execlp("sleep", "sleep", "0.5", NULL) == 0);
    return unused;
}

static void thread_execs(void)
{
    pthread_t other;

    CHECK(pthread_create(&other, NULL, exec_sleep, NULL) == 0);
    pthread_join(other, NULL);
}

static _Atomic double first_run_s;

static void *note_run(void *unused)
{
    first_run_s = read_s(CLOCK_MONOTONIC);
    return unused;
}

/* Returns for how long the threads waited for their first turn, while this one kept the CPU. */
static double spawn(long count, long busy_ms)
{
    double waited_s = 0;

    for (long i = 0; i < count; i++) {
        pthread_t other;

        CHECK(pthread_create(&other, NULL, note_run, NULL) == 0);

        double created_s = read_s(CLOCK_MONOTONIC);
        if (busy_ms)
            burn_ms(busy_ms);
        pthread_join(other, NULL);
        waited_s += first_run_s > created_s ? first_run_s - created_s : 0;
    }
    return waited_s;
}

static void churn(void)
{
    bind_to("FIRST_CPU");
    spawn(1100, 0);
    nap(300);
    printf("waited %f 0\n", spawn(200, 2));
}

#ifdef WITH_MPI
/* Waits with little CPU time, so that what else the machine does cannot hold it up. */
static void meet(void)
{
    MPI_Request request;
    int done = 0;

    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        nap(20);
}

static int join(void)
{
    int rank;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

static void one_works(void)
{
    if (join() == 1) {
        bind_to("SECOND_CPU");
        measure("compute", burn, 600);
    }
    meet();
    MPI_Finalize();
}

static void both_work(void)
{
    join();
    bind_to("FIRST_CPU");
    meet();
    measure("compute", burn, 400);
    meet();
    MPI_Finalize();
}

static void one_sleeps(void)
{
    if (join() == 1)
        measure("sleep", nap, 600);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}

MAIN(SCENARIO(one_works), SCENARIO(both_work), SCENARIO(one_sleeps))
#else
MAIN(SCENARIO(states), SCENARIO(paused), SCENARIO(uninterruptible), SCENARIO(crowd),
     SCENARIO(migrate), SCENARIO(storm), SCENARIO(thread_execs), SCENARIO(churn))
#endif
