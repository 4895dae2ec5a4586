/* For each line of its input, prints the time of an MPI call that moves nothing, in nanoseconds. */
#include <mpi.h>
#include <stdio.h>

#define BATCHES 200
#define CALLS 5000

static double time_batch(void)
{
    double start_s = MPI_Wtime();
    char byte = 0;

    for (int call = 0; call < CALLS; call++)
        MPI_Send(&byte, 1, MPI_CHAR, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    return 1e9 * (MPI_Wtime() - start_s) / CALLS;
}

int main(void)
{
    MPI_Init(NULL, NULL);
    while (getchar() == '\n') {
        double best_ns = time_batch();

        for (int batch = 1; batch < BATCHES; batch++) {
            double time_ns = time_batch();

            best_ns = time_ns < best_ns ? time_ns : best_ns;
        }
        printf("%f\n", best_ns);
        fflush(stdout);
    }
    return MPI_Finalize();
}
