/* Asks a communicator's topology which blocks of a buffer really move. */
#include "agent/mpi/wrappers/neighbours.h"

#include <stdlib.h>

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

/* Returns the ranks that this one gets blocks from, allocated, with MPI_PROC_NULL among them. */
static int *ask_for_sources(const struct call *call, int *count)
{
    int topology = MPI_UNDEFINED, targets = 0, weighted;

    library.PMPI_Topo_test(call->handle, &topology);
    if (topology == MPI_CART)
        library.PMPI_Cartdim_get(call->handle, count);
    else if (topology == MPI_GRAPH)
        library.PMPI_Graph_neighbors_count(call->handle, call->communicator->rank, count);
    else if (topology == MPI_DIST_GRAPH)
        library.PMPI_Dist_graph_neighbors_count(call->handle, count, &targets, &weighted);

    /* There is room for two sides of each dimension, or for weights and targets. */
    int *ranks = world_allocate(2 * ((size_t)*count + (size_t)targets) + 1, sizeof(*ranks));
    int *rest = ranks ? ranks + 2 * *count : NULL;
    if (ranks && topology == MPI_GRAPH)
        library.PMPI_Graph_neighbors(call->handle, call->communicator->rank, *count, ranks);
    else if (ranks && topology == MPI_DIST_GRAPH)
        library.PMPI_Dist_graph_neighbors(call->handle, *count, ranks, ranks + *count, targets,
                                          rest, rest + targets);
    for (int i = 0; ranks && topology == MPI_CART && i < *count; i++)
        library.PMPI_Cart_shift(call->handle, i, 1, &ranks[2 * i], &ranks[2 * i + 1]);
    *count *= topology == MPI_CART ? 2 : 1;
    return ranks;
}

static void report_sources(const struct call *call)
{
    struct communicator *communicator = call->communicator;
    int count = communicator->source_count;
    int *sources = communicator->sources ? communicator->sources : ask_for_sources(call, &count);

    count = sources ? count : 0;
    /* Even with no source, a reader must learn that the others need not all be waited for. */
    if (count == 0)
        perfd_module_neighbour(MODULE_NO_RANK);
    for (int i = 0; i < count; i++)
        perfd_module_neighbour(communicator_world_rank(communicator, sources[i]));
    /* After an injection, one record may serve several topologies. */
    if (world.is_injected) {
        free(sources);
    } else {
        communicator->sources = sources;
        communicator->source_count = count;
    }
}

static void report(struct call *call, bool one_for_all, const struct blocks *send,
                   const struct blocks *receive)
{
    int sources, targets;

    if (!call_communicator(call))
        return;

    uint64_t received = moved_bytes(call, INCOMING, receive, &sources);
    uint64_t sent = moved_bytes(call, OUTGOING, send, &targets);

    report_sources(call);
    collective_report(call, MODULE_NO_RANK, one_for_all && targets ? sent / targets : sent,
                      received);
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
