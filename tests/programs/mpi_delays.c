/*
 * Usage: mpi_delays LATE_RANK DELAY STEP...
 *
 * Plants a delay in one rank, for which the rank at the other end of the world then waits. A step
 * is a pattern of waiting, which runs for some rounds, or an interlude. Each rank writes when it
 * began and ended the delay, and when it arrived at the pattern, to the file "stamps.RANK".
 *
 * Build it with -fno-ipa-icf and -fno-optimize-sibling-calls, so that each pattern keeps its frame.
 * With -DREGIONS, patterns and delays are regions that have the names of their functions.
 */
#include "mpi_scenario.h"

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

#ifdef REGIONS
#include <perfd.h>
#define NAMED PERFD_SCOPE(__func__)
#else
#define NAMED
#endif

#define PLAIN __attribute__((no_instrument_function))
#define OWN __attribute__((noinline)) static

#define IGNORE MPI_STATUS_IGNORE
#define LARGE (1 << 20)
#define FLOOD 20000

static int size, late, waiter, peer;
static char large[LARGE];
static MPI_Request requests[2];
static MPI_Comm reversed, ends, between, row, aside;
static MPI_Win window;
static FILE *stamps;
static long polls;

PLAIN static long read_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

PLAIN __attribute__((always_inline)) static inline void burn_ms(long milliseconds)
{
    long end_ns = read_ns(CLOCK_THREAD_CPUTIME_ID) + milliseconds * 1000000;

    while (read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
        for (volatile int turn = 0; turn < 200000; turn = turn + 1)
            continue;
    }
}

static const struct delay {
    const char *name;
    int rounds;
    long burn_ms, sleep_ms, shared_ms;
} delays[] =
    {
        {"long", 2, .burn_ms = 80},
        {"then_shared_work", 2, .burn_ms = 150, .shared_ms = 100},
        {"asleep", 2, .sleep_ms = 150},
        {"short", 150, .burn_ms = 2},
        {.name = NULL},
},
  *delay = delays;

OWN void planted_delay(void)
{
    NAMED;
    burn_ms(delay->burn_ms);
    if (delay->sleep_ms)
        nanosleep(&(struct timespec){.tv_nsec = delay->sleep_ms * 1000000}, NULL);
}

OWN void shared_work(void)
{
    NAMED;
    burn_ms(delay->shared_ms);
}

OWN void line_up(void)
{
    NAMED;
    MPI_Barrier(WORLD);
}

#include "mpi_delay_patterns.h"

PLAIN static void *run_rounds(void *argument)
{
    const struct pattern *pattern = argument;

    for (int round = 0; round < delay->rounds; round++) {
        line_up();
        if (pattern->prepare)
            pattern->prepare();

        long start_ns = read_ns(CLOCK_MONOTONIC);
        if (rank == late)
            planted_delay();
        long end_ns = read_ns(CLOCK_MONOTONIC);
        if (delay->shared_ms)
            shared_work();
        long arrival_ns = read_ns(CLOCK_MONOTONIC);
        polls = 0;
        pattern->run();
        fprintf(stamps, "%s %ld %ld %ld %ld\n", pattern->name, start_ns, end_ns, arrival_ns, polls);
    }
    return NULL;
}

/* Uses the channel of the pattern "receive". */
OWN void flood(void)
{
    for (int message = 0; message < FLOOD; message++) {
        if (rank == late)
            MPI_Send(out, 1, MPI_CHAR, peer, 0, WORLD);
        else
            MPI_Recv(in, 1, MPI_CHAR, peer, 0, WORLD, IGNORE);
    }
}

OWN void chatter(void)
{
    for (int message = 0; message < 20; message++)
        MPI_Sendrecv(large, 1, MPI_CHAR, peer, 0, large + 1, 1, MPI_CHAR, peer, 0, aside, IGNORE);
}

PLAIN static bool run_interlude(const char *name)
{
    if (strcmp(name, "flood") == 0) {
        flood();
    } else if (strcmp(name, "pause") == 0 || strcmp(name, "resume") == 0) {
        if (rank == waiter)
            MPI_Pcontrol(*name == 'r');
    } else if (strcmp(name, "hold") == 0) {
        line_up();
        CHECK(rank != 0 || (puts("holding") >= 0 && fflush(stdout) == 0 && getchar() != EOF));
        line_up();
    } else {
        return false;
    }
    return true;
}

PLAIN static void run_step(const char *name)
{
    const struct pattern *pattern = patterns;
    pthread_t thread;

    if (run_interlude(name))
        return;
    while (strcmp(pattern->name, name) != 0)
        CHECK((++pattern)->name);
    if (pattern->run != in_thread) {
        run_rounds((void *)pattern);
        return;
    }
    CHECK(pthread_create(&thread, NULL, run_rounds, (void *)pattern) == 0);
    chatter();
    pthread_join(thread, NULL);
}

/* The waiter is rank 0 of `ends`, and alone on its side of `between`. */
PLAIN static void make_communicators(void)
{
    MPI_Comm side;
    void *base;

    MPI_Comm_dup(WORLD, &aside);
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Comm_split(WORLD, rank == late || rank == waiter, rank == late, &ends);
    MPI_Comm_split(WORLD, rank == waiter, rank != late, &side);
    MPI_Intercomm_create(side, 0, WORLD, rank == waiter ? late : waiter, 9, &between);
    MPI_Cart_create(WORLD, 1, &size, &(int){0}, 0, &row);
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &base, &window);
}

PLAIN int main(int argc, char **argv)
{
    char name[32];
    int provided;

    CHECK(argc > 3);
    while (strcmp(delay->name, argv[2]) != 0)
        CHECK((++delay)->name);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK(provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    late = (int)strtol(argv[1], NULL, 10);
    waiter = size - 1 - late;
    peer = size - 1 - rank;
    snprintf(name, sizeof(name), "stamps.%d", rank);
    CHECK(stamps = fopen(name, "w"));
    make_communicators();
    for (int i = 3; i < argc; i++)
        run_step(argv[i]);
    MPI_Win_free(&window);
    MPI_Finalize();
    return fclose(stamps) != 0;
}
