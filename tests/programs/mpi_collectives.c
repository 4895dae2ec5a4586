/* Each blocking collective once, on three ranks. Arguments that MPI ignores hold nonsense. */
#include "mpi_scenario.h"

#define ROOT 1
#define JUNK 12345

static const int counts[] = {1, 2, 3}, offsets[] = {0, 16, 32};

static void rooted(int in_place)
{
    if (rank != ROOT) {
        MPI_Reduce(out, NULL, 3, MPI_INT, MPI_SUM, ROOT, WORLD);
        MPI_Gather(out, 2, MPI_INT, NULL, JUNK, MPI_DATATYPE_NULL, ROOT, WORLD);
        MPI_Gatherv(out, rank + 1, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, ROOT, WORLD);
        MPI_Scatter(NULL, JUNK, MPI_DATATYPE_NULL, in, 2, MPI_INT, ROOT, WORLD);
        MPI_Scatterv(NULL, NULL, NULL, MPI_DATATYPE_NULL, in, rank + 1, MPI_INT, ROOT, WORLD);
        return;
    }

    void *own = in_place ? MPI_IN_PLACE : out;
    int count = in_place ? JUNK : 2;
    MPI_Datatype type = in_place ? MPI_DATATYPE_NULL : MPI_INT;

    MPI_Reduce(own, in, 3, MPI_INT, MPI_SUM, ROOT, WORLD);
    MPI_Gather(own, count, type, in, 2, MPI_INT, ROOT, WORLD);
    MPI_Gatherv(own, count, type, in, counts, offsets, MPI_INT, ROOT, WORLD);
    MPI_Scatter(in, 2, MPI_INT, own, count, type, ROOT, WORLD);
    MPI_Scatterv(in, counts, offsets, MPI_INT, own, count, type, ROOT, WORLD);
}

static void all(int in_place)
{
    void *own = in_place ? MPI_IN_PLACE : out;
    MPI_Datatype type = in_place ? MPI_DATATYPE_NULL : MPI_INT;
    const MPI_Datatype by_sum[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_CHAR};
    const int pairs[] = {rank + 1, rank + 2, rank + 3}, ones[] = {1, 1, 1};

    MPI_Barrier(WORLD);
    MPI_Bcast(in, 5, MPI_INT, ROOT, WORLD);
    rooted(in_place);
    MPI_Allreduce(own, in, 2, MPI_DOUBLE, MPI_SUM, WORLD);
    MPI_Scan(own, in, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Exscan(own, in, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce_scatter(own, in, counts, MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce_scatter_block(own, in, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Allgather(own, in_place ? JUNK : 2, type, in, 2, MPI_INT, WORLD);
    MPI_Allgatherv(own, in_place ? JUNK : rank + 1, type, in, counts, offsets, MPI_INT, WORLD);
    MPI_Alltoall(own, in_place ? JUNK : 2, type, in, 2, MPI_INT, WORLD);
    MPI_Alltoallv(own, in_place ? NULL : pairs, offsets, type, in, pairs, offsets, MPI_INT, WORLD);
    MPI_Alltoallw(own, in_place ? NULL : ones, offsets, in_place ? NULL : by_sum + rank, in, ones,
                  offsets, by_sum + rank, WORLD);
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
    MPI_Bcast(in, 5, MPI_INT, roots[rank], both);
    MPI_Reduce(out, in, 3, MPI_INT, MPI_SUM, roots[rank], both);
    MPI_Gather(out, 2, MPI_INT, in, 2, MPI_INT, roots[rank], both);
    MPI_Scatter(out, 1, MPI_INT, in, 1, MPI_INT, roots[rank], both);
    MPI_Allgather(out, 2, MPI_INT, in, 2, MPI_INT, both);
    MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, both);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"separate", separate},
        {"in_place", in_place},
        {"between_groups", between_groups},
        {0},
    };

    return run_scenario(argc, argv, scenarios);
}
