/* Works out the bytes that a rank gives to and gets from each kind of collective. */
#include "agent/mpi/wrappers/collective.h"

#include "agent/mpi/wrappers/await.h"
#include "agent/mpi/wrappers/type.h"

/* A rank's part in a collective with a root. The root's own group has none if there are two. */
struct role {
    int root; /* As a world rank. */
    bool is_root;
    bool is_member; /* It has a block of its own. */
};

static struct role role_in(const struct communicator *communicator, int root)
{
    struct role role = {.root = communicator_world_rank(communicator, root)};

    role.is_root = root == (communicator->inter ? MPI_ROOT : communicator->rank);
    role.is_member = root >= 0;
    if (role.is_root)
        role.root = communicator_world.rank;
    return role;
}

static MPI_Count count_of(const struct blocks *blocks, int rank)
{
    if (!blocks->counts)
        return blocks->count;
    return blocks->large ? ((const MPI_Count *)blocks->counts)[rank]
                         : ((const int *)blocks->counts)[rank];
}

uint64_t blocks_one(const struct blocks *blocks, int rank)
{
    return type_bytes(count_of(blocks, rank), blocks->types ? blocks->types[rank] : blocks->type);
}

uint64_t blocks_all(const struct blocks *blocks, int ranks)
{
    uint64_t total = 0;

    if (ranks == 0)
        return 0;
    if (!blocks->counts)
        return (uint64_t)ranks * blocks_one(blocks, 0);
    for (int rank = 0; rank < ranks; rank++)
        total += blocks->types ? blocks_one(blocks, rank) : (uint64_t)count_of(blocks, rank);
    return blocks->types ? total : type_bytes((MPI_Count)total, blocks->type);
}

void collective_report(struct call *call, int root, uint64_t sent_bytes, uint64_t received_bytes)
{
    struct communicator *communicator = call->communicator;
    struct module_collective collective = {
        .root = root,
        .sent_bytes = sent_bytes,
        .received_bytes = received_bytes,
    };

    if (communicator) {
        collective.communicator = communicator->id;
        collective.size = communicator->size + (communicator->inter ? communicator->peer_count : 0);
        world_lock();
        collective.number = ++communicator->collective_count;
        collective.ticket = call->ticket = call->goes_on ? order_new_ticket() : 0;
        world_unlock();
    }
    open_call.bytes += sent_bytes + received_bytes;
    perfd_module_collective(&collective);
}

void collective_finalize(struct call *call)
{
    call_use(call, library.comm_world);
    await_collective(call);
    if (call->communicator)
        collective_report(call, MODULE_NO_RANK, 0, 0);
}

void collective_symmetric(struct call *call, uint64_t bytes)
{
    if (call_communicator(call))
        collective_report(call, MODULE_NO_RANK, bytes, bytes);
}

void collective_broadcast(struct call *call, int root, MPI_Count count, MPI_Datatype type)
{
    if (!call_communicator(call))
        return;

    struct role role = role_in(call->communicator, root);
    uint64_t bytes = role.is_root || role.is_member ? type_bytes(count, type) : 0;

    collective_report(call, role.root, role.is_root ? bytes : 0, role.is_root ? 0 : bytes);
}

void collective_reduce(struct call *call, int root, MPI_Count count, MPI_Datatype type)
{
    if (!call_communicator(call))
        return;

    struct role role = role_in(call->communicator, root);
    uint64_t bytes = role.is_root || role.is_member ? type_bytes(count, type) : 0;

    collective_report(call, role.root, role.is_member ? bytes : 0, role.is_root ? bytes : 0);
}

void collective_exclusive_scan(struct call *call, MPI_Count count, MPI_Datatype type)
{
    const struct communicator *communicator = call_communicator(call);
    uint64_t bytes = type_bytes(count, type);

    if (communicator)
        collective_report(call, MODULE_NO_RANK, bytes, communicator->rank > 0 ? bytes : 0);
}

void collective_reduce_scatter(struct call *call, const struct blocks *blocks)
{
    const struct communicator *communicator = call_communicator(call);

    if (communicator)
        collective_report(call, MODULE_NO_RANK, blocks_all(blocks, communicator->size),
                          blocks_one(blocks, communicator->rank));
}

/* A rank's own block, which lies among the root's when it is in place. */
static uint64_t own_block(const struct communicator *communicator, bool in_place,
                          const struct blocks *own, const struct blocks *all)
{
    return in_place && !communicator->inter ? blocks_one(all, communicator->rank)
                                            : blocks_one(own, 0);
}

void collective_gather(struct call *call, int root, bool in_place, const struct blocks *send,
                       const struct blocks *receive)
{
    const struct communicator *communicator = call_communicator(call);

    if (!communicator)
        return;

    struct role role = role_in(communicator, root);
    uint64_t sent =
        role.is_member ? own_block(communicator, in_place && role.is_root, send, receive) : 0;
    uint64_t received = role.is_root ? blocks_all(receive, communicator->peer_count) : 0;

    collective_report(call, role.root, sent, received);
}

void collective_scatter(struct call *call, int root, bool in_place, const struct blocks *send,
                        const struct blocks *receive)
{
    const struct communicator *communicator = call_communicator(call);

    if (!communicator)
        return;

    struct role role = role_in(communicator, root);
    uint64_t sent = role.is_root ? blocks_all(send, communicator->peer_count) : 0;
    uint64_t received =
        role.is_member ? own_block(communicator, in_place && role.is_root, receive, send) : 0;

    collective_report(call, role.root, sent, received);
}

void collective_allgather(struct call *call, bool in_place, const struct blocks *send,
                          const struct blocks *receive)
{
    const struct communicator *communicator = call_communicator(call);

    if (communicator)
        collective_report(call, MODULE_NO_RANK, own_block(communicator, in_place, send, receive),
                          blocks_all(receive, communicator->peer_count));
}

void collective_alltoall(struct call *call, bool in_place, const struct blocks *send,
                         const struct blocks *receive)
{
    const struct communicator *communicator = call_communicator(call);

    if (!communicator)
        return;

    uint64_t received = blocks_all(receive, communicator->peer_count);
    uint64_t sent = in_place ? received : blocks_all(send, communicator->peer_count);

    collective_report(call, MODULE_NO_RANK, sent, received);
}
