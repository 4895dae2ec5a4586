/* Point-to-point traffic from rank 0 to rank 1, whose receives have more room than they need. */
#include "mpi_scenario.h"

#define ROOM 1000
#define MANY 200
#define CROWD 30000

static void attach_buffer(void)
{
    static char buffer[1 << 20];

    MPI_Buffer_attach(buffer, sizeof(buffer));
}

static void send_modes(void)
{
    MPI_Request requests[4], ready[2];

    attach_buffer();
    if (rank == 1) {
        MPI_Irecv(in, ROOM, MPI_CHAR, 0, 1, WORLD, &ready[0]);
        MPI_Irecv(in + ROOM, ROOM, MPI_CHAR, 0, 1, WORLD, &ready[1]);
    }
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Send(out, 1, MPI_CHAR, 1, 0, WORLD);
        MPI_Ssend(out, 1, MPI_SHORT, 1, 0, WORLD);
        MPI_Bsend(out, 1, MPI_INT, 1, 0, WORLD);
        MPI_Rsend(out, 1, MPI_DOUBLE, 1, 1, WORLD);
        MPI_Isend(out, 16, MPI_CHAR, 1, 0, WORLD, &requests[0]);
        MPI_Issend(out, 32, MPI_CHAR, 1, 0, WORLD, &requests[1]);
        MPI_Ibsend(out, 64, MPI_CHAR, 1, 0, WORLD, &requests[2]);
        MPI_Irsend(out, 128, MPI_CHAR, 1, 1, WORLD, &requests[3]);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    } else {
        for (int i = 0; i < 6; i++)
            MPI_Recv(in + 2000, ROOM, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Waitall(2, ready, MPI_STATUSES_IGNORE);
    }
}

static void exchanges(void)
{
    MPI_Status status;

    MPI_Sendrecv(out, 10 + rank, MPI_INT, !rank, 7, in, ROOM, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
                 WORLD, &status);
    CHECK(status.MPI_SOURCE == !rank && status.MPI_TAG == 7);
    MPI_Sendrecv_replace(in, 5, MPI_INT, rank == 0 ? 1 : MPI_PROC_NULL, 0,
                         rank == 1 ? 0 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
}

static void nobody(void)
{
    MPI_Request requests[3];
    MPI_Message message;

    MPI_Send(out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Isend(out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    MPI_Irecv(in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    MPI_Send_init(out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2]);
    MPI_Start(&requests[2]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[2]);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 5, MPI_INT, &message, MPI_STATUS_IGNORE);
}

/* Each type is freed in flight, so the next one gets its handle. The last message ends mid-type. */
static void derived_types(void)
{
    MPI_Datatype type;
    MPI_Request request;

    for (int blocks = 1; blocks <= 4; blocks++) {
        MPI_Type_vector(blocks, 2, 10, MPI_INT, &type);
        MPI_Type_commit(&type);
        if (rank == 1)
            MPI_Irecv(in, 5, type, 0, 0, WORLD, &request);
        else if (blocks < 4)
            MPI_Isend(out, 3, type, 1, 0, WORLD, &request);
        else
            MPI_Isend(out, 3, MPI_INT, 1, 0, WORLD, &request);
        MPI_Type_free(&type);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void probes(void)
{
    MPI_Message message;
    MPI_Request request;
    int found;

    if (rank == 0) {
        for (int tag = 1; tag <= 3; tag++)
            MPI_Send(out, 10 * tag, MPI_CHAR, 1, tag, WORLD);
        return;
    }
    MPI_Probe(0, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Iprobe(0, 1, WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Recv(in, ROOM, MPI_CHAR, 0, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_ANY_SOURCE, 2, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, ROOM, MPI_CHAR, &message, MPI_STATUS_IGNORE);
    MPI_Probe(0, 3, WORLD, MPI_STATUS_IGNORE);
    MPI_Improbe(0, 9, WORLD, &found, &message, MPI_STATUS_IGNORE);
    MPI_Improbe(0, 3, WORLD, &found, &message, MPI_STATUS_IGNORE);
    CHECK(found);
    MPI_Imrecv(in, ROOM, MPI_CHAR, &message, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Posts a receive behind a null request, and lets it arrive unseen, so that one test finds it. */
static void post(MPI_Request requests[2])
{
    int done = 0;

    requests[0] = MPI_REQUEST_NULL;
    MPI_Irecv(in, ROOM, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[1]);
    while (!done)
        UNSEEN(MPI_Request_get_status)(requests[1], &done, MPI_STATUS_IGNORE);
}

static void test_in_vain(MPI_Request *request)
{
    int done, index;

    MPI_Test(request, &done, MPI_STATUS_IGNORE);
    MPI_Testany(1, request, &index, &done, MPI_STATUS_IGNORE);
    MPI_Testall(1, request, &done, MPI_STATUSES_IGNORE);
    MPI_Testsome(1, request, &done, &index, MPI_STATUSES_IGNORE);
    CHECK(!done);
}

static void completions(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int done, indices[2];

    if (rank == 0) {
        MPI_Barrier(WORLD);
        for (int bytes = 1; bytes <= 128; bytes *= 2)
            MPI_Send(out, bytes, MPI_CHAR, 1, bytes, WORLD);
        return;
    }
    MPI_Irecv(in, ROOM, MPI_CHAR, 0, 1, WORLD, &requests[1]);
    test_in_vain(&requests[1]);
    MPI_Barrier(WORLD);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    post(requests);
    MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE);
    post(requests);
    MPI_Waitany(2, requests, indices, MPI_STATUS_IGNORE);
    post(requests);
    MPI_Testany(2, requests, indices, &done, statuses);
    post(requests);
    MPI_Waitall(2, requests, statuses);
    CHECK(statuses[1].MPI_TAG == 16);
    post(requests);
    MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
    post(requests);
    MPI_Waitsome(2, requests, &done, indices, MPI_STATUSES_IGNORE);
    post(requests);
    MPI_Testsome(2, requests, &done, indices, statuses);
    MPI_Waitany(2, requests, indices, MPI_STATUS_IGNORE);
    MPI_Waitsome(2, requests, &done, indices, MPI_STATUSES_IGNORE);
}

static void many_requests(void)
{
    MPI_Request requests[MANY];

    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < MANY; i++) {
            if (rank == 0)
                MPI_Isend(out, i, MPI_CHAR, 1, i, WORLD, &requests[i]);
            else
                MPI_Irecv(in + (size_t)i * MANY, MANY, MPI_CHAR, 0, i, WORLD, &requests[i]);
        }
        MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
    }
}

/* The buffered send restarts before its message has left, and Open MPI then swaps its handle. */
static void persistent(void)
{
    MPI_Request request, pair[2];

    attach_buffer();
    if (rank == 0) {
        MPI_Bsend_init(out, 50000, MPI_CHAR, 1, 0, WORLD, &request);
        MPI_Send_init(out, 1, MPI_INT, 1, 1, WORLD, &pair[0]);
        MPI_Ssend_init(out, 2, MPI_INT, 1, 2, WORLD, &pair[1]);
    } else {
        MPI_Recv_init(in, 60000, MPI_CHAR, MPI_ANY_SOURCE, 0, WORLD, &request);
        MPI_Recv_init(in, 10, MPI_INT, 0, 1, WORLD, &pair[0]);
        MPI_Recv_init(in + ROOM, 10, MPI_INT, 0, 2, WORLD, &pair[1]);
        MPI_Barrier(WORLD);
    }
    for (int round = 0; round < 3; round++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (rank == 0)
        MPI_Barrier(WORLD);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(2, pair);
        MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    MPI_Request_free(&pair[0]);
    MPI_Request_free(&pair[1]);
}

static void cancelled(void)
{
    MPI_Request request;

    MPI_Irecv(in, ROOM, MPI_CHAR, !rank, 9, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Irecv(in, ROOM, MPI_CHAR, !rank, 9, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Request_free(&request);
    if (rank == 0) {
        MPI_Isend(out, 7, MPI_CHAR, 1, 0, WORLD, &request);
        MPI_Request_free(&request);
    } else {
        /* Too late to cancel. */
        MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(in, ROOM, MPI_CHAR, 0, 0, WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    UNSEEN(PMPI_Ibarrier)(WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void freed_receive(void)
{
    MPI_Request requests[2];

    if (rank == 0) {
        MPI_Send(out, 7, MPI_CHAR, 1, 0, WORLD);
    } else {
        post(requests);
        MPI_Request_free(&requests[1]);
    }
}

/* Returns the CPU time of the waits alone. Their messages have all arrived. */
static clock_t wait_for_crowd(int backward)
{
    static MPI_Request requests[CROWD];

    for (int tag = 0; tag < CROWD; tag++)
        MPI_Irecv(&in[tag], 1, MPI_CHAR, rank, tag, WORLD, &requests[tag]);
    for (int tag = 0; tag < CROWD; tag++)
        MPI_Send(out, 1, MPI_CHAR, rank, tag, WORLD);

    clock_t start = clock();
    for (int i = 0; i < CROWD; i++)
        MPI_Wait(&requests[backward ? CROWD - 1 - i : i], MPI_STATUS_IGNORE);
    return clock() - start;
}

static void crowd(void)
{
    long forward = wait_for_crowd(0);

    printf("%ld %ld\n", forward, (long)wait_for_crowd(1));
}

static void paused(void)
{
    for (int round = 0; round < 3; round++) {
        if (round > 0)
            MPI_Pcontrol(round - 1);
        MPI_Sendrecv(out, 1 << round, MPI_CHAR, !rank, 0, in, ROOM, MPI_CHAR, !rank, 0, WORLD,
                     MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"send_modes", send_modes},
        {"exchanges", exchanges},
        {"nobody", nobody},
        {"derived_types", derived_types},
        {"probes", probes},
        {"completions", completions},
        {"many_requests", many_requests},
        {"persistent", persistent},
        {"cancelled", cancelled},
        {"freed_receive", freed_receive},
        {"paused", paused},
        {"crowd", crowd},
        {0},
    };

    return run_scenario(argc, argv, scenarios);
}
