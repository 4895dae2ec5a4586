/* Traffic between two ranks. mpi_traffic.F90 and mpi_traffic.py make the same. */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, out[10] = {0}, in[10] = {0};
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Comm reversed;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, 1 - rank, &reversed);
    if (rank == 0)
        MPI_Send(out, 3, MPI_INT, 0, 0, reversed);
    else
        MPI_Recv(in, 10, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 10, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, 5, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INT, MPI_COMM_WORLD);
    MPI_Barrier(reversed);
    MPI_Comm_free(&reversed);
    MPI_Finalize();
    return 0;
}
