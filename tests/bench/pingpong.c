/*
 * Usage: pingpong BATCHES TRIPS. Two ranks bounce a message. Prints its time one way, in ns,
 * in the median batch of round trips, which the machine's other work has not interrupted.
 */
#include <mpi.h>
#include <stdio.h>

#include "tests/bench/bench.h"

int main(int count, char **arguments)
{
    long batches = bench_argument(count, arguments, 1);
    long trips = bench_argument(count, arguments, 2);
    double *times_ns = calloc((size_t)batches, sizeof(*times_ns));
    double ball = 0;
    int rank;

    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long batch = 0; batch < batches; batch++) {
        double start_ns = bench_read_ns(CLOCK_MONOTONIC);

        for (long call = 0; call < 2 * trips; call++) {
            if (call % 2 == rank)
                MPI_Send(&ball, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
            else
                MPI_Recv(&ball, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        times_ns[batch] = bench_read_ns(CLOCK_MONOTONIC) - start_ns;
    }
    if (rank == 0)
        printf("%f\n", bench_median(times_ns, (size_t)batches) / (double)(2 * trips));
    free(times_ns);
    MPI_Finalize();
    return 0;
}
