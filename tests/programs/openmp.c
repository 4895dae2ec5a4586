/*
 * OpenMP's constructs, in C or C++. A comment of one word marks a line for the tests. Uneven work
 * is sleep, so that it does not depend on the number of cores, and the program times its own waits.
 */
#include <omp.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "measured.h"

#define THREADS 3
#define SLOW_THREAD 2
#define STEPS 3
#define SLOW_US 100000

#ifdef __cplusplus
extern "C" {
#endif
__attribute__((weak)) void perfd_pause(void);
__attribute__((weak)) void perfd_resume(void);
#ifdef __cplusplus
}
#endif

static double arrivals_s[THREADS];
static double waits_s[THREADS];
static long arrived_tids[THREADS];

static int is_asleep(long tid)
{
    char text[256];

    snprintf(text, sizeof(text), "/proc/self/task/%ld/stat", tid);
    FILE *file = fopen(text, "r");
    if (!file)
        return 0;
    CHECK(fgets(text, sizeof(text), file) && fclose(file) == 0);
    return strstr(text, ") S ") != NULL;
}

/* The slow thread starts once the others sleep in the barrier: it needs OMP_WAIT_POLICY=passive. */
static void work(int item)
{
    for (int other = 0; item == SLOW_THREAD && other < SLOW_THREAD; other++) {
        while (!is_asleep(__atomic_load_n(&arrived_tids[other], __ATOMIC_SEQ_CST)))
            usleep(1000);
        arrived_tids[other] = 0;
    }
    if (item == SLOW_THREAD)
        usleep(SLOW_US);
    arrivals_s[item] = omp_get_wtime();
    __atomic_store_n(&arrived_tids[item], syscall(SYS_gettid), __ATOMIC_SEQ_CST);
}

static void add_waits(void)
{
    double now_s = omp_get_wtime();

    for (int thread = 0; thread < THREADS; thread++)
        waits_s[thread] += now_s - arrivals_s[thread];
}

static void print_waits(void)
{
    for (int thread = 0; thread < THREADS; thread++)
        fprintf(stderr, "wait%d=%.0f\n", thread, 1e6 * waits_s[thread]);
}

MEASURED static void solve(void)
{
#pragma omp parallel for schedule(static) num_threads(THREADS) /* uneven */
    for (int item = 0; item < THREADS; item++)
        work(item);
    add_waits();
}

/*
 * The workers are idle between the steps and after the last, which is no waiting in the loop. It
 * goes on until the planted waits dwarf those that a busy machine has added.
 */
static void uneven(void)
{
    for (int step = 0; step < STEPS || 10 * waits_s[SLOW_THREAD] > waits_s[0]; step++) {
        solve();
        usleep(SLOW_US);
    }
    print_waits();
}

static void paused(void)
{
    solve();
    perfd_pause();
    usleep(SLOW_US);
#pragma omp parallel num_threads(THREADS)
    usleep(1000);
    perfd_resume();
    solve();
    perfd_pause();
    usleep(SLOW_US);
    print_waits();
}

MEASURED static void two_loops(void)
{
#pragma omp parallel num_threads(THREADS)
    {
#pragma omp for schedule(static) /* first */
        for (int item = 0; item < THREADS; item++)
            work(item);
#pragma omp for schedule(dynamic)
        for (int item = 0; item < THREADS; item++)
            usleep(100);
    }
}

static void inner_loop(void)
{
    for (int step = 0; step < STEPS; step++)
        two_loops();
}

static long fibonacci(int n)
{
    long one;
    long other;

    if (n < 2)
        return n;
#pragma omp task shared(one)
    one = fibonacci(n - 1);
#pragma omp task shared(other)
    other = fibonacci(n - 2);
#pragma omp taskwait
    return one + other;
}

static void constructs(void)
{
    omp_lock_t lock;
    omp_nest_lock_t nest;
    long sum = 0;
    int locked = 0;

    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
#pragma omp parallel num_threads(THREADS)
    {
#pragma omp for schedule(dynamic) reduction(+ : sum)
        for (int item = 0; item < 100; item++)
            sum += item;
#pragma omp sections
        {
#pragma omp section
            usleep(1);
#pragma omp section
            usleep(2);
        }
#pragma omp barrier
#pragma omp critical
        sum++;
        omp_set_lock(&lock);
        locked++;
        CHECK(omp_get_num_threads() == THREADS);
        omp_unset_lock(&lock);
        omp_set_nest_lock(&nest);
        omp_set_nest_lock(&nest);
        omp_unset_nest_lock(&nest);
        omp_unset_nest_lock(&nest);
#pragma omp barrier
#pragma omp master
        omp_set_lock(&lock);
#pragma omp barrier
        if (omp_get_thread_num() > 0)
            CHECK(!omp_test_lock(&lock));
#pragma omp single
        CHECK(fibonacci(15) == 610);
    }
    CHECK(sum == 4950 + THREADS && locked == THREADS);
}

/* The forms for which GCC has a function of their own. */
static void forms(void)
{
    static int hits[40];
    int sum = 0;

#pragma omp parallel for schedule(dynamic, 2) num_threads(THREADS)
    for (int item = 3; item < 40; item += 3)
        hits[item]++;
#pragma omp parallel for schedule(guided) num_threads(THREADS)
    for (int item = 0; item < 40; item++)
        hits[item]++;
#pragma omp parallel for schedule(runtime) num_threads(THREADS)
    for (int item = 39; item >= 0; item--)
        hits[item]++;
#pragma omp parallel sections num_threads(THREADS)
    {
#pragma omp section
        hits[1]++;
#pragma omp section
        hits[2]++;
    }
#pragma omp parallel reduction(task, + : sum) num_threads(THREADS)
#pragma omp single
#pragma omp taskloop in_reduction(+ : sum) num_tasks(4)
    for (int item = 0; item < 40; item++)
        sum += hits[item];
    CHECK(sum == 13 + 40 + 40 + 2);
}

static void nested(void)
{
    int count = 0;

    for (int levels = 1; levels <= 2; levels++) {
        omp_set_max_active_levels(levels);
#pragma omp parallel num_threads(2) /* outer */
        {
            for (int step = 0; step < STEPS; step++) {
#pragma omp parallel num_threads(2) /* inner */
                {
#pragma omp atomic
                    count++;
                }
            }
        }
    }
    CHECK(count == STEPS * (2 + 4));
}

/* LLVM 14's libomp hangs in this, with or without a tool. */
static void cancelled(void)
{
    int after = 0;

    CHECK(omp_get_cancellation());
    for (int step = 0; step < STEPS; step++) {
#pragma omp parallel num_threads(THREADS)
        {
#pragma omp for schedule(dynamic)
            for (int item = 0; item < 100; item++) {
#pragma omp cancel for if (item == 5)
#ifdef __cplusplus
                try {
#pragma omp critical
                    usleep(1);
                    throw item;
                } catch (int) {
                }
#endif
            }
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
#pragma omp atomic
            after++;
        }
    }
    CHECK(after == 0);
}

/* libgomp's child can start no team if its parent has. */
static void forked(void)
{
    int count = 0;
    int status;

#pragma omp parallel num_threads(2) reduction(+ : count)
    count++;
    pid_t child = fork();
#pragma omp parallel num_threads(child ? 2 : 1) reduction(+ : count)
    count++;
    if (!child)
        _exit(count);
    CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 3 && count == 4);
}

static void tiny(void)
{
    long count = 0;

    for (int step = 0; step < 300000; step++) {
#pragma omp parallel num_threads(1)
        {
#pragma omp task shared(count)
            {
#pragma omp critical
                count++;
            }
        }
    }
    CHECK(count == 300000);
}

MAIN(SCENARIO(uneven), SCENARIO(paused), SCENARIO(inner_loop), SCENARIO(constructs),
     SCENARIO(forms), SCENARIO(nested), SCENARIO(cancelled), SCENARIO(forked), SCENARIO(tiny))
