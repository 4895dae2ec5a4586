/*
 * Ranks that get stuck as the first argument says. Each prints "stuck" just before. Those that are
 * not stuck in MPI wait for the file "go".
 */
#include <mpi.h>
#include <unistd.h>

#include "measured.h"

#define LARGE (1 << 22)
/* Keeps a call from being the function's last act, which would lose its frame. */
#define KEEP_FRAME() __asm__ volatile("# " __FILE__ : : "r"(__LINE__))

static int rank;
static int size;
static char buffer[LARGE];

static void announce(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    puts("stuck");
    fflush(stdout);
}

MEASURED static void dawdle(void)
{
    while (access("go", F_OK) != 0)
        usleep(200000);
    KEEP_FRAME();
}

MEASURED static void ask_left(void)
{
    MPI_Recv(buffer, 1, MPI_CHAR, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    KEEP_FRAME();
}

MEASURED static void ask_right(void)
{
    MPI_Recv(buffer, 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    KEEP_FRAME();
}

static void receive_first(void)
{
    announce();
    (rank == 0 ? ask_left : ask_right)();
}

static void send_first(void)
{
    announce();
    MPI_Send(buffer, LARGE, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
}

static void wait_first(void)
{
    MPI_Request requests[2];

    announce();
    MPI_Irecv(buffer, 1, MPI_CHAR, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(buffer + 1, 1, MPI_CHAR, (rank + 2) % size, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

MEASURED static void meet(MPI_Comm communicator)
{
    MPI_Barrier(communicator);
    KEEP_FRAME();
}

static void skip_and_finish(void)
{
    announce();
    if (rank != 1)
        meet(MPI_COMM_WORLD);
    MPI_Finalize();
}

static void come_late(void)
{
    announce();
    if (rank == 1)
        dawdle();
    meet(MPI_COMM_WORLD);
    MPI_Finalize();
}

/* Of the even ranks, 2 is late. The odd ones wait for a message from anybody. */
static void late_in_half(void)
{
    MPI_Comm half;

    announce();
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    if (rank % 2)
        MPI_Recv(buffer, 1, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 2)
        dawdle();
    meet(half);
}

/* Both give up once the file is there. */
static void poll_in_vain(void)
{
    int found = 0;

    announce();
    while (!found && access("go", F_OK) != 0) {
        MPI_Iprobe(1 - rank, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        usleep(1000);
    }
    MPI_Finalize();
}

static void keep_talking(void)
{
    announce();
    for (int goes_on = 1; goes_on; usleep(1000)) {
        goes_on = access("go", F_OK) != 0;
        MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    }
    MPI_Finalize();
}

MAIN(SCENARIO(receive_first), SCENARIO(send_first), SCENARIO(wait_first), SCENARIO(skip_and_finish),
     SCENARIO(come_late), SCENARIO(late_in_half), SCENARIO(poll_in_vain), SCENARIO(keep_talking))
