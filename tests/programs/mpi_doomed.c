/* Two ranks that work for a while and then come to a bad end, or wait to be given one. */
#include "mpi_scenario.h"

#include <fcntl.h>
#include <perfd.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define STEPS 25

static void step(void)
{
    PERFD_SCOPE("step");
    MPI_Sendrecv(out, 100, MPI_CHAR, !rank, 0, in, 100, MPI_CHAR, !rank, 0, WORLD,
                 MPI_STATUS_IGNORE);
}

static void tell_pid(void)
{
    dprintf(STDOUT_FILENO, "rank %d pid %d\n", rank, (int)getpid());
}

/* Returns on rank 0 alone, once rank 1 is surely inside a call that waits for it in vain. */
static void strand_rank_one(void)
{
    for (int i = 0; i < STEPS; i++)
        step();
    if (rank == 1) {
        tell_pid();
        perfd_begin("stranded");
        MPI_Sendrecv_replace(in, 1, MPI_CHAR, 0, 1, 0, 2, WORLD, MPI_STATUS_IGNORE);
        exit(1);
    }
    MPI_Recv(in, 1, MPI_CHAR, 1, 1, WORLD, MPI_STATUS_IGNORE);
    perfd_begin("last_words");
    tell_pid();
}

static void hang(void)
{
    strand_rank_one();
    for (;;)
        pause();
}

static void call_abort(void)
{
    strand_rank_one();
    MPI_Abort(WORLD, 7);
}

static void crash(void)
{
    strand_rank_one();
    abort();
}

/* Never rests. The file "steps" holds the number of steps that each rank has finished. */
static void race(void)
{
    int fd = open("steps", O_RDWR);
    volatile uint64_t *finished =
        mmap(NULL, 2 * sizeof(*finished), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    CHECK(finished != MAP_FAILED);
    tell_pid();
    for (;; finished[rank]++)
        step();
}

/* Pauses halfway, until rank 0's input ends. */
static void survive(void)
{
    for (int i = 0; i < 2 * STEPS; i++) {
        if (i == STEPS && rank == 0) {
            tell_pid();
            CHECK(getchar() == EOF);
        }
        step();
    }
    if (rank == 0)
        puts("done");
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"hang", hang}, {"abort", call_abort}, {"crash", crash},
        {"race", race}, {"survive", survive},  {0},
    };

    return run_scenario(argc, argv, scenarios);
}
