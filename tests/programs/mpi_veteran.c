/* Two ranks that have been at work before perfd comes. They print "ready" once they have. */
#include "mpi_scenario.h"

#include <unistd.h>

static void say(const char *word)
{
    puts(word);
    fflush(stdout);
}

/* Each round waits for its file, go1 and so on, and uses what the one before has left. */
static void rounds(void)
{
    MPI_Request persistent, pending;
    MPI_Comm reversed;
    int expected = -1;

    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    if (rank == 0)
        MPI_Send_init(out, 8, MPI_CHAR, 1, 2, WORLD, &persistent);
    else
        MPI_Recv_init(in, 8, MPI_CHAR, 0, 2, WORLD, &persistent);
    for (int round = 1; round <= 3; round++) {
        char name[8];

        MPI_Irecv(&expected, 1, MPI_INT, 1 - rank, 1, WORLD, &pending);
        say("ready");
        snprintf(name, sizeof(name), "go%d", round);
        while (access(name, F_OK) != 0)
            usleep(2000);
        MPI_Ssend(&round, 1, MPI_INT, 1 - rank, 1, WORLD);
        MPI_Wait(&pending, MPI_STATUS_IGNORE);
        CHECK(expected == round);
        MPI_Start(&persistent);
        MPI_Wait(&persistent, MPI_STATUS_IGNORE);
        for (int i = 0; i < 10 * round; i++) {
            if (rank == 0)
                MPI_Send(out, 100, MPI_CHAR, 0, 3, reversed);
            else
                MPI_Recv(in, 100, MPI_CHAR, 1, 3, reversed, MPI_STATUS_IGNORE);
        }
        MPI_Comm_free(&reversed);
        MPI_Comm_split(WORLD, 0, -rank, &reversed);
    }
    say("ready");
    while (access("end", F_OK) != 0)
        usleep(2000);
    MPI_Request_free(&persistent);
}

/* Far longer than a wait for a CPU, so that a busy machine does not decide who is late. */
static void dawdle(void)
{
    usleep(25000);
}

/* Rank 1 is late for a receive that was posted a step ahead, and then for a collective. */
static void late(void)
{
    MPI_Request request = MPI_REQUEST_NULL;

    if (rank == 0)
        MPI_Irecv(in, 8, MPI_CHAR, 1, 0, WORLD, &request);
    say("ready");
    for (int goes_on = 1;;) {
        if (rank == 1) {
            dawdle();
            MPI_Send(out, 8, MPI_CHAR, 0, 0, WORLD);
            dawdle();
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (!goes_on)
            break;
        if (rank == 0)
            MPI_Irecv(in, 8, MPI_CHAR, 1, 0, WORLD, &request);
        goes_on = access("end", F_OK) != 0;
        MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_MIN, WORLD);
    }
}

static void chatter(void)
{
    say("ready");
    while (access("end", F_OK) != 0) {
        for (int i = 0; i < 100000; i++)
            MPI_Sendrecv(out, 1, MPI_CHAR, MPI_PROC_NULL, 0, in, 1, MPI_CHAR, MPI_PROC_NULL, 0,
                         WORLD, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"rounds", rounds}, {"late", late}, {"chatter", chatter}, {NULL, NULL}};

    return run_scenario(argc, argv, scenarios);
}
