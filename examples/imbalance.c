/*
 * Heat spreads along a ring that is shared out among the ranks. The last rank's part also holds a
 * chemical reaction, so the others wait for it in every step. It ends when a cell ignites, after
 * some two seconds. docs/tutorial.md finds the fault and fixes it.
 *
 *     mpicc -O2 -g examples/imbalance.c -o imbalance -lm
 *     perfd-run -- mpirun -np 2 ./imbalance
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>

#define CELLS 200000
#define SWEEPS_PER_STEP 4
#define IGNITION_HEAT 1.1

/* Keeps a function out of its caller, so that it has its own line in a profile. */
#define SEPARATE __attribute__((noinline))

/* The first and last cell are copies of the neighbours' edges. */
static double heat[CELLS + 2];

static SEPARATE void exchange_halos(int left, int right)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];

    MPI_Irecv(&heat[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&heat[CELLS + 1], 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(&heat[CELLS], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(&heat[1], 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, statuses);
}

static SEPARATE void diffuse_heat(void)
{
    for (int sweep = 0; sweep < SWEEPS_PER_STEP; sweep++)
        for (int cell = 1; cell <= CELLS; cell++)
            heat[cell] = (heat[cell - 1] + 2 * heat[cell] + heat[cell + 1]) / 4;
}

static SEPARATE void compute_reaction(void)
{
    for (int cell = 1; cell <= CELLS; cell++) {
        double fuel = 1;

        for (int stage = 0; stage < 12; stage++)
            fuel = sqrt(fuel / (1 + heat[cell]));
        heat[cell] += fuel / 1000;
    }
}

/* Returns whether any rank's part has ignited, so that all stop after the same step. */
static SEPARATE int agree_to_stop(void)
{
    int stop = heat[CELLS / 2] > IGNITION_HEAT;

    MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    return stop;
}

int main(int argc, char **argv)
{
    int rank, ranks, steps = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int cell = 1; cell <= CELLS; cell++)
        heat[cell] = 1;

    do {
        exchange_halos((rank + ranks - 1) % ranks, (rank + 1) % ranks);
        diffuse_heat();
        if (rank == ranks - 1)
            compute_reaction();
        steps++;
    } while (!agree_to_stop());

    if (rank == 0)
        printf("Ignition after %d steps on %d ranks; the first cell has heat %.3f\n", steps, ranks,
               heat[1]);
    MPI_Finalize();
    return 0;
}
