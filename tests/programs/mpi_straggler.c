/* Rank 1 computes until it is killed, while the others wait for it in a barrier. */
#include <mpi.h>

#include "measured.h"

MEASURED static void straggle(void)
{
    static volatile unsigned long count;

    for (;;)
        count++;
}

int main(int count, char **arguments)
{
    int rank;

    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1)
        straggle();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
