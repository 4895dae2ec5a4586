/* Four threads each send messages of their own size to their own rank, all at once. */
#include "mpi_scenario.h"

#include <pthread.h>

#define THREADS 4
#define ROUNDS 5000

struct worker {
    pthread_t thread;
    MPI_Comm comm;
    int bytes;
};

static void *exchange(void *argument)
{
    const struct worker *worker = argument;
    char own[THREADS];
    MPI_Request requests[2];
    MPI_Status statuses[2];

    for (int round = 0; round < ROUNDS; round++) {
        MPI_Irecv(own, THREADS, MPI_CHAR, 0, worker->bytes, worker->comm, &requests[0]);
        MPI_Isend(out, worker->bytes, MPI_CHAR, 0, worker->bytes, worker->comm, &requests[1]);
        MPI_Waitall(2, requests, statuses);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    struct worker workers[THREADS];
    MPI_Comm comm;
    int provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    if (provided != MPI_THREAD_MULTIPLE)
        return 1;
    /* Unseen by perfd, so that the threads race to learn of it. */
    UNSEEN(PMPI_Comm_dup)(MPI_COMM_SELF, &comm);
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.comm = comm, .bytes = i + 1};
        pthread_create(&workers[i].thread, NULL, exchange, &workers[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    return 0;
}
