/* Waits for a message that never comes, in a function that only a symbol table names. */
#include <mpi.h>

__attribute__((noinline)) static int await(void)
{
    int value;

    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return value;
}

int main(int count, char **arguments)
{
    MPI_Init(&count, &arguments);
    return await() + MPI_Finalize();
}
