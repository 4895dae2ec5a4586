/* A job's own PMPI tool. It prints what it saw, and builds MPI_Sendrecv from other calls. */
#include <mpi.h>
#include <stdio.h>

static int exchanges;

int MPI_Init(int *argc, char ***argv)
{
    return PMPI_Init(argc, argv);
}

int MPI_Sendrecv(const void *send, int count, MPI_Datatype type, int peer, int tag, void *receive,
                 int receive_count, MPI_Datatype receive_type, int source, int source_tag,
                 MPI_Comm comm, MPI_Status *status)
{
    MPI_Request request;

    exchanges++;
    MPI_Irecv(receive, receive_count, receive_type, source, source_tag, comm, &request);
    MPI_Send(send, count, type, peer, tag, comm);
    return MPI_Wait(&request, status);
}

int MPI_Finalize(void)
{
    printf("tool saw %d\n", exchanges);
    fflush(stdout);
    return PMPI_Finalize();
}
