/* Traffic on communicators whose ranks are not world ranks. Runs on three ranks. */
#include "mpi_scenario.h"

/* Sends from the communicator's rank 0 to its rank 1. The size doubles as the tag. */
static void first_to_second(MPI_Comm comm, int bytes)
{
    int own;

    if (comm == MPI_COMM_NULL)
        return;
    MPI_Comm_rank(comm, &own);
    if (own == 0)
        MPI_Send(out, bytes, MPI_CHAR, 1, bytes, comm);
    else if (own == 1)
        MPI_Recv(in, bytes, MPI_CHAR, MPI_ANY_SOURCE, bytes, comm, MPI_STATUS_IGNORE);
}

static void use_and_free(MPI_Comm *comm, int bytes)
{
    first_to_second(*comm, bytes);
    if (*comm != MPI_COMM_NULL)
        MPI_Comm_free(comm);
}

static void from_groups(void)
{
    MPI_Group everyone, some;
    MPI_Comm comm;

    MPI_Comm_group(WORLD, &everyone);
    MPI_Group_incl(everyone, 2, (int[]){2, 0}, &some);
    MPI_Comm_create(WORLD, some, &comm);
    use_and_free(&comm, 16);
    if (rank != 1) {
        MPI_Comm_create_group(WORLD, some, 5, &comm);
        use_and_free(&comm, 32);
    }
    MPI_Group_free(&some);
    MPI_Group_free(&everyone);
}

/* World rank 0 faces ranks 2 and 1, in that order. */
static void between_groups(void)
{
    MPI_Comm side, both, merged;

    MPI_Comm_split(WORLD, rank > 0, -rank, &side);
    MPI_Intercomm_create(side, 0, WORLD, rank > 0 ? 0 : 2, 0, &both);
    if (rank == 0)
        MPI_Send(out, 256, MPI_CHAR, 0, 256, both);
    else if (rank == 2)
        MPI_Recv(in, 256, MPI_CHAR, 0, 256, both, MPI_STATUS_IGNORE);
    MPI_Intercomm_merge(both, rank > 0, &merged);
    use_and_free(&merged, 512);
}

static void graphs(MPI_Comm reversed)
{
    const int none[1] = {0};
    MPI_Comm comm;

    MPI_Graph_create(reversed, 3, (int[]){1, 2, 3}, (int[]){1, 2, 0}, 0, &comm);
    use_and_free(&comm, 4096);
    MPI_Dist_graph_create(reversed, 0, none, none, none, none, MPI_INFO_NULL, 0, &comm);
    use_and_free(&comm, 8192);
    MPI_Dist_graph_create_adjacent(reversed, 0, none, none, 0, none, none, MPI_INFO_NULL, 0, &comm);
    use_and_free(&comm, 16384);
}

/* Ranks learn in different orders and ways that two duplicates are ready. */
static void background_duplicates(MPI_Comm reversed)
{
    MPI_Comm comms[2];
    MPI_Request requests[2];

    for (int i = 0; i < 2; i++)
        MPI_Comm_idup(reversed, &comms[i], &requests[i]);
    MPI_Wait(&requests[rank % 2], MPI_STATUS_IGNORE);
    for (int done = 0; !done;)
        MPI_Request_get_status(requests[!(rank % 2)], &done, MPI_STATUS_IGNORE);
    use_and_free(&comms[0], 3);
    use_and_free(&comms[1], 5);
    MPI_Wait(&requests[!(rank % 2)], MPI_STATUS_IGNORE);
}

static void constructors(void)
{
    MPI_Comm reversed, comm, row;

    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    first_to_second(reversed, 1);
    MPI_Comm_dup(reversed, &comm);
    use_and_free(&comm, 2);
    MPI_Comm_dup_with_info(reversed, MPI_INFO_NULL, &comm);
    use_and_free(&comm, 4);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, (rank + 2) % 3, MPI_INFO_NULL, &comm);
    use_and_free(&comm, 8);
    from_groups();
    MPI_Cart_create(reversed, 2, (int[]){1, 3}, (int[]){0, 0}, 0, &comm);
    MPI_Cart_sub(comm, (int[]){0, 1}, &row);
    use_and_free(&comm, 64);
    use_and_free(&row, 128);
    between_groups();
    graphs(reversed);
    background_duplicates(reversed);
    MPI_Comm_dup(WORLD, &comm);
    use_and_free(&comm, 1024);
    first_to_second(WORLD, 2048);
}

/* Made and freed behind perfd's back, each in the handle of the one before. */
static void unseen(void)
{
    MPI_Comm comm;

    for (int first = 0; first < 3; first++) {
        UNSEEN(PMPI_Comm_split)(WORLD, 0, (rank + 3 - first) % 3, &comm);
        first_to_second(comm, 1 << first);
        UNSEEN(PMPI_Comm_free)(&comm);
    }
}

static void freed_in_flight(void)
{
    MPI_Comm comm;
    MPI_Request request = MPI_REQUEST_NULL;

    MPI_Comm_split(WORLD, 0, -rank, &comm);
    if (rank == 2)
        MPI_Isend(out, 9, MPI_CHAR, 2, 0, comm, &request);
    else if (rank == 0)
        MPI_Irecv(in, 99, MPI_CHAR, MPI_ANY_SOURCE, 0, comm, &request);
    MPI_Comm_free(&comm);
    MPI_Comm_split(WORLD, 0, rank, &comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Rank 0 waits for rank 2 alone with tags 1 to 3, and for no one peer with tags 4 and 5. */
static void waits(void)
{
    MPI_Comm reversed;
    MPI_Request requests[2];

    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    if (rank > 0) {
        for (int tag = rank == 2 ? 1 : 5; tag <= 5; tag++)
            UNSEEN(PMPI_Send)(out, 1, MPI_CHAR, 2, tag, reversed);
        return;
    }
    MPI_Recv(in, 1, MPI_CHAR, 0, 1, reversed, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 1, MPI_CHAR, 0, 2, reversed, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Probe(0, 3, reversed, MPI_STATUS_IGNORE);
    UNSEEN(PMPI_Recv)(in, 1, MPI_CHAR, 0, 3, reversed, MPI_STATUS_IGNORE);
    MPI_Recv(in, 1, MPI_CHAR, MPI_ANY_SOURCE, 4, reversed, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 1, MPI_CHAR, 0, 5, reversed, &requests[0]);
    MPI_Irecv(in + 1, 1, MPI_CHAR, 1, 5, reversed, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"constructors", constructors},
        {"unseen", unseen},
        {"freed_in_flight", freed_in_flight},
        {"waits", waits},
        {0},
    };

    return run_scenario(argc, argv, scenarios);
}
