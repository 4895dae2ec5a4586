/* Calls with large counts, on two ranks. It does nothing under an MPI before version 4. */
#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
#if MPI_VERSION >= 4
    int rank, out[10] = {0}, in[10] = {0};
    MPI_Request request;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        MPI_Send_c(out, 3, MPI_INT, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv_c(in, 10, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Allgatherv_c(out, rank + 1, MPI_INT, in, (MPI_Count[]){1, 2}, (MPI_Aint[]){0, 1}, MPI_INT,
                     MPI_COMM_WORLD);
    MPI_Ibcast_c(in, 5, MPI_INT, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
#endif
    return MPI_Finalize();
}
