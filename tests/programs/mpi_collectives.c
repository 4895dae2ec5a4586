/* Each collective once, on three ranks. Arguments that MPI ignores hold nonsense. */
#include "mpi_scenario.h"

#define ROOT 1
#define JUNK 12345

#ifdef NONBLOCKING
static MPI_Request request;
#define COLLECTIVE(blocking, nonblocking, ...) \
    (MPI_##nonblocking(__VA_ARGS__, &request), MPI_Wait(&request, MPI_STATUS_IGNORE))
#else
#define COLLECTIVE(blocking, nonblocking, ...) MPI_##blocking(__VA_ARGS__)
#endif

static const int counts[] = {1, 2, 3}, offsets[] = {0, 16, 32};

static void rooted(int in_place)
{
    if (rank != ROOT) {
        COLLECTIVE(Reduce, Ireduce, out, NULL, 3, MPI_INT, MPI_SUM, ROOT, WORLD);
        COLLECTIVE(Gather, Igather, out, 2, MPI_INT, NULL, JUNK, MPI_DATATYPE_NULL, ROOT, WORLD);
        COLLECTIVE(Gatherv, Igatherv, out, rank + 1, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL,
                   ROOT, WORLD);
        COLLECTIVE(Scatter, Iscatter, NULL, JUNK, MPI_DATATYPE_NULL, in, 2, MPI_INT, ROOT, WORLD);
        COLLECTIVE(Scatterv, Iscatterv, NULL, NULL, NULL, MPI_DATATYPE_NULL, in, rank + 1, MPI_INT,
                   ROOT, WORLD);
        return;
    }

    void *own = in_place ? MPI_IN_PLACE : out;
    int count = in_place ? JUNK : 2;
    MPI_Datatype type = in_place ? MPI_DATATYPE_NULL : MPI_INT;

    COLLECTIVE(Reduce, Ireduce, own, in, 3, MPI_INT, MPI_SUM, ROOT, WORLD);
    COLLECTIVE(Gather, Igather, own, count, type, in, 2, MPI_INT, ROOT, WORLD);
    COLLECTIVE(Gatherv, Igatherv, own, count, type, in, counts, offsets, MPI_INT, ROOT, WORLD);
    COLLECTIVE(Scatter, Iscatter, in, 2, MPI_INT, own, count, type, ROOT, WORLD);
    COLLECTIVE(Scatterv, Iscatterv, in, counts, offsets, MPI_INT, own, count, type, ROOT, WORLD);
}

static void all(int in_place)
{
    void *own = in_place ? MPI_IN_PLACE : out;
    MPI_Datatype type = in_place ? MPI_DATATYPE_NULL : MPI_INT;
    MPI_Datatype by_sum[5];
    const int pairs[] = {rank + 1, rank + 2, rank + 3}, ones[] = {1, 1, 1};

    /* With a mix of predefined types, MPICH 4.0 aborts an MPI_Ialltoallw that is in place. */
    for (int sum = 0; sum < 5; sum++) {
        MPI_Type_contiguous(1 << sum % 4, MPI_BYTE, &by_sum[sum]);
        MPI_Type_commit(&by_sum[sum]);
    }
    COLLECTIVE(Barrier, Ibarrier, WORLD);
    COLLECTIVE(Bcast, Ibcast, in, 5, MPI_INT, ROOT, WORLD);
    rooted(in_place);
    COLLECTIVE(Allreduce, Iallreduce, own, in, 2, MPI_DOUBLE, MPI_SUM, WORLD);
    COLLECTIVE(Scan, Iscan, own, in, 1, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(Exscan, Iexscan, own, in, 1, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(Reduce_scatter, Ireduce_scatter, own, in, counts, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, own, in, 2, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(Allgather, Iallgather, own, in_place ? JUNK : 2, type, in, 2, MPI_INT, WORLD);
    COLLECTIVE(Allgatherv, Iallgatherv, own, in_place ? JUNK : rank + 1, type, in, counts, offsets,
               MPI_INT, WORLD);
    COLLECTIVE(Alltoall, Ialltoall, own, in_place ? JUNK : 2, type, in, 2, MPI_INT, WORLD);
    COLLECTIVE(Alltoallv, Ialltoallv, own, in_place ? NULL : pairs, offsets, type, in, pairs,
               offsets, MPI_INT, WORLD);
    COLLECTIVE(Alltoallw, Ialltoallw, own, in_place ? NULL : ones, offsets,
               in_place ? NULL : by_sum + rank, in, ones, offsets, by_sum + rank, WORLD);
    for (int sum = 0; sum < 5; sum++)
        MPI_Type_free(&by_sum[sum]);
}

static void separate(void)
{
    all(0);
}

static void in_place(void)
{
    all(1);
}

/* Ranks 0 and 1 face rank 2. The root is rank 1, so rank 0 has no part in rooted calls. */
static void between_groups(void)
{
    const int roots[] = {MPI_PROC_NULL, MPI_ROOT, 1};
    MPI_Comm side, both;

    MPI_Comm_split(WORLD, rank / 2, 0, &side);
    MPI_Intercomm_create(side, 0, WORLD, rank < 2 ? 2 : 0, 0, &both);
    COLLECTIVE(Bcast, Ibcast, in, 5, MPI_INT, roots[rank], both);
    COLLECTIVE(Reduce, Ireduce, out, in, 3, MPI_INT, MPI_SUM, roots[rank], both);
    COLLECTIVE(Gather, Igather, out, 2, MPI_INT, in, 2, MPI_INT, roots[rank], both);
    COLLECTIVE(Scatter, Iscatter, out, 1, MPI_INT, in, 1, MPI_INT, roots[rank], both);
    COLLECTIVE(Allgather, Iallgather, out, 2, MPI_INT, in, 2, MPI_INT, both);
    COLLECTIVE(Alltoall, Ialltoall, out, 1, MPI_INT, in, 1, MPI_INT, both);
}

/* The counts are those of the calls whose blocks may differ in size. */
static void among_neighbours(MPI_Comm comm, const int *sent, const int *received,
                             const int *gathered)
{
    static const MPI_Aint addresses[] = {0, 64};
    const MPI_Datatype types[] = {MPI_INT, MPI_INT};

    COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, comm);
    COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, out, rank + 1, MPI_INT, in, gathered,
               offsets, MPI_INT, comm);
    COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, comm);
    COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, out, sent, offsets, MPI_INT, in, received,
               offsets, MPI_INT, comm);
    COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, out, sent, addresses, types, in, received,
               addresses, types, comm);
}

/* Ranks 0, 1 and 2 in a row, whose ends face MPI_PROC_NULL. */
static void grid(void)
{
    MPI_Comm comm;

    MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){0}, 0, &comm);
    among_neighbours(comm, (int[]){1, 2}, (int[]){2, 1}, (int[]){rank, rank + 2});
}

/* The same row, where an end has one neighbour and so one block. */
static void graph(void)
{
    MPI_Comm comm;

    MPI_Graph_create(WORLD, 3, (int[]){1, 3, 4}, (int[]){1, 0, 2, 1}, 0, &comm);
    among_neighbours(comm, (int[]){rank == 0 ? 2 : 1, 2}, (int[]){rank == 0 ? 1 : 2, 1},
                     (int[]){rank == 1 ? 1 : 2, 3});
}

/* Rank 0 sends to the two others, and nobody to it. */
static void fan(void)
{
    const int ones[] = {1, 1};
    MPI_Comm comm;

    MPI_Dist_graph_create_adjacent(WORLD, rank > 0, (int[]){0}, ones, rank == 0 ? 2 : 0,
                                   (int[]){1, 2}, ones, MPI_INFO_NULL, 0, &comm);
    among_neighbours(comm, (int[]){1, 2}, (int[]){rank, 0}, ones);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"separate", separate},
        {"in_place", in_place},
        {"between_groups", between_groups},
        {"grid", grid},
        {"graph", graph},
        {"fan", fan},
        {0},
    };

    return run_scenario(argc, argv, scenarios);
}
