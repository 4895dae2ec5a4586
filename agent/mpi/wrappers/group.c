/* The tables of windows and files. */
#include "agent/mpi/wrappers/group.h"

#include "agent/mpi/wrappers/collective.h"

static struct handles groups[GROUP_KIND_COUNT];

void group_create(struct call *call, enum group_kind kind, uint64_t key)
{
    struct communicator *group = communicator_duplicate(call_communicator(call));

    collective_symmetric(call, 0);
    if (!group)
        return;
    world_lock();
    struct communicator *displaced = handles_put(&groups[kind], key, group);
    if (displaced)
        communicator_release(displaced);
    world_unlock();
}

void group_use(struct call *call, enum group_kind kind, uint64_t key)
{
    world_lock();
    struct communicator *group = handles_get(&groups[kind], key);
    call->communicator = group ? communicator_retain(group) : NULL;
    world_unlock();
}

void group_end(struct call *call, enum group_kind kind, uint64_t key)
{
    world_lock();
    call->communicator = handles_remove(&groups[kind], key);
    world_unlock();
}

void group_aim(MPI_Win window, int target, bool is_exclusive)
{
    if (target == MPI_PROC_NULL)
        return;
    world_lock();
    const struct communicator *group = handles_get(&groups[GROUP_WINDOW], HANDLE_KEY(window));
    uint64_t id = group ? group->id : 0;
    int peer = group ? communicator_world_rank(group, target) : MODULE_NO_RANK;
    world_unlock();

    if (id && (peer != MODULE_NO_RANK || target == GROUP_EVERY_TARGET))
        perfd_module_window(id, peer, is_exclusive);
}
