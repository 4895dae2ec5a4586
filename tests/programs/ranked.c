/* Each rank makes ten steps, with a barrier in each. */
#include <mpi.h>
#include <perfd.h>

int main(int count, char **arguments)
{
    MPI_Init(&count, &arguments);
    for (int step = 0; step < 10; step++) {
        PERFD_SCOPE("step");
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
