/* Calls that fail. Runs on two ranks. */
#include "mpi_scenario.h"

#include <setjmp.h>

static int errors;
static jmp_buf escape;

static void count_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    (void)code;
    errors++;
}

static void jump_out(MPI_Comm *comm, int *code, ...)
{
    count_error(comm, code);
    longjmp(escape, 1);
}

static void handle_errors(MPI_Comm_errhandler_function *function)
{
    MPI_Errhandler handler;

    MPI_Comm_create_errhandler(function, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
}

static void invalid_arguments(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm comm;

    handle_errors(count_error);
    CHECK(MPI_Send(out, 1, MPI_INT, 0, 0, MPI_COMM_NULL) != MPI_SUCCESS);
    CHECK(MPI_Send(out, 1, MPI_DATATYPE_NULL, 0, 0, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Send(out, 1, MPI_INT, 1 << 30, 0, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Recv(in, -1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    CHECK(MPI_Irecv(in, 1, MPI_INT, 99, 0, WORLD, &request) != MPI_SUCCESS);
    CHECK(MPI_Wait(NULL, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    CHECK(MPI_Waitall(-1, &request, MPI_STATUSES_IGNORE) != MPI_SUCCESS);
    CHECK(MPI_Bcast(in, 1, MPI_INT, 99, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Comm_dup(MPI_COMM_NULL, &comm) != MPI_SUCCESS);
    CHECK(errors == 9);
}

static void truncated(void)
{
    MPI_Request requests[2];

    handle_errors(count_error);
    if (rank == 0) {
        MPI_Send(out, 5, MPI_CHAR, 1, 0, WORLD);
        MPI_Send(out, 50, MPI_CHAR, 1, 1, WORLD);
        return;
    }
    MPI_Probe(0, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 10, MPI_CHAR, 0, 0, WORLD, &requests[0]);
    MPI_Irecv(in + 10, 10, MPI_CHAR, 0, 1, WORLD, &requests[1]);
    CHECK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE) != MPI_SUCCESS);
    CHECK(errors == 1);
}

static __attribute__((noinline)) void barrier_from_deeper(void)
{
    volatile char padding[256] = {0};

    MPI_Barrier(WORLD);
    CHECK(padding[0] == 0);
}

static void lost_exit(void)
{
    handle_errors(jump_out);
    if (!setjmp(escape))
        MPI_Send(out, 1, MPI_INT, 99, 0, WORLD);
    CHECK(errors == 1);
    barrier_from_deeper();
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"invalid_arguments", invalid_arguments},
        {"truncated", truncated},
        {"lost_exit", lost_exit},
        {0},
    };

    return run_scenario(argc, argv, scenarios);
}
