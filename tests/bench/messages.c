/* Usage: messages COUNT. Sends messages to itself, and prints the CPU time per MPI call in ns. */
#include <mpi.h>
#include <stdio.h>

#include "tests/bench/bench.h"

int main(int count, char **arguments)
{
    long messages = bench_argument(count, arguments, 1);
    double sent = 0;
    double received;
    MPI_Request request;

    MPI_Init(&count, &arguments);
    double start_ns = bench_read_ns(CLOCK_THREAD_CPUTIME_ID);
    for (long message = 0; message < messages; message++) {
        MPI_Irecv(&received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Send(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    printf("%f\n", (bench_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / (double)(3 * messages));
    MPI_Finalize();
    return 0;
}
