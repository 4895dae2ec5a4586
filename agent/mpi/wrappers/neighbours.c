/* Asks a communicator's topology which blocks of a buffer really move. */
#include "agent/mpi/wrappers/neighbours.h"

enum direction {
    INCOMING,
    OUTGOING,
};

/* A grid has two blocks for each dimension, even at its edges. */
static uint64_t grid_bytes(MPI_Comm handle, const struct blocks *blocks, int *neighbours)
{
    int dimensions = 0;
    uint64_t bytes = 0;

    library.PMPI_Cartdim_get(handle, &dimensions);
    for (int dimension = 0; dimension < dimensions; dimension++) {
        int sides[2] = {MPI_PROC_NULL, MPI_PROC_NULL};

        library.PMPI_Cart_shift(handle, dimension, 1, &sides[0], &sides[1]);
        for (int side = 0; side < 2; side++) {
            if (sides[side] == MPI_PROC_NULL)
                continue;
            bytes += blocks_one(blocks, 2 * dimension + side);
            ++*neighbours;
        }
    }
    return bytes;
}

/* Returns the bytes of all the neighbours' blocks, and how many neighbours there are. */
static uint64_t moved_bytes(const struct call *call, enum direction direction,
                            const struct blocks *blocks, int *neighbours)
{
    int topology = MPI_UNDEFINED, degrees[2] = {0}, weighted;

    *neighbours = 0;
    library.PMPI_Topo_test(call->handle, &topology);
    if (topology == MPI_CART)
        return grid_bytes(call->handle, blocks, neighbours);
    if (topology == MPI_GRAPH)
        library.PMPI_Graph_neighbors_count(call->handle, call->communicator->rank,
                                           &degrees[direction]);
    else if (topology == MPI_DIST_GRAPH)
        library.PMPI_Dist_graph_neighbors_count(call->handle, &degrees[INCOMING],
                                                &degrees[OUTGOING], &weighted);
    *neighbours = degrees[direction];
    return blocks_all(blocks, *neighbours);
}

static void report(struct call *call, bool one_for_all, const struct blocks *send,
                   const struct blocks *receive)
{
    int sources, targets;

    if (!call_communicator(call))
        return;

    uint64_t received = moved_bytes(call, INCOMING, receive, &sources);
    uint64_t sent = moved_bytes(call, OUTGOING, send, &targets);

    perfd_module_collective(MODULE_NO_RANK, call->communicator->id,
                            one_for_all && targets ? sent / targets : sent, received);
}

void neighbours_allgather(struct call *call, const struct blocks *send,
                          const struct blocks *receive)
{
    report(call, true, send, receive);
}

void neighbours_alltoall(struct call *call, const struct blocks *send, const struct blocks *receive)
{
    report(call, false, send, receive);
}
