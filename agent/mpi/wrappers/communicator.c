/*
 * Works out communicators' ids and ranks without sending a message.
 *
 * Each record hangs on its communicator as an attribute, so MPI itself says when a handle dies,
 * however it was freed.
 */
#include "agent/mpi/wrappers/communicator.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/mpi/wrappers/await.h"
#include "agent/mpi/wrappers/world.h"
#include "shared/util/hash.h"
#include "shared/util/macros.h"

#define WORLD_ID 1

/* These stand in an id for the parent that a communicator lacks. */
#define NO_PARENT_INTER 2
#define NO_PARENT_ADOPTED 3

#define SHARED_RECORDS_MAX 4096

struct communicator communicator_world;

static struct handles communicators;
static struct handles inter_births;
static struct handles shared_records; /* By members. */
static MPI_Group world_group;
static int keyval;

static struct communicator *allocate(int rank_count)
{
    struct communicator *communicator =
        world_allocate(1, sizeof(*communicator) + (size_t)rank_count * sizeof(int));

    if (communicator)
        communicator->references = 1;
    return communicator;
}

void communicator_release(struct communicator *communicator)
{
    if (communicator == &communicator_world || --communicator->references > 0)
        return;
    handles_finish(&communicator->births);
    order_finish(&communicator->order);
    free(communicator->sources);
    free(communicator);
}

static int skip_attribute(MPI_Comm handle UNUSED, int key UNUSED, void *state UNUSED,
                          void *value UNUSED, void *copy UNUSED, int *copied)
{
    *copied = 0;
    return MPI_SUCCESS;
}

static int delete_attribute(MPI_Comm handle, int key UNUSED, void *value, void *state UNUSED)
{
    world_lock();
    handles_remove(&communicators, HANDLE_KEY(handle));
    communicator_release(value);
    world_unlock();
    return MPI_SUCCESS;
}

static uint64_t hash_members(const struct communicator *communicator)
{
    uint64_t hash = hash_mix(WORLD_ID, communicator->peer_count);

    for (int peer = 0; peer < communicator->peer_count; peer++)
        hash = hash_mix(hash, communicator_world_rank(communicator, peer));
    return hash;
}

void communicators_start(void)
{
    library.PMPI_Comm_rank(library.comm_world, &communicator_world.rank);
    library.PMPI_Comm_size(library.comm_world, &communicator_world.size);
    communicator_world.id = WORLD_ID;
    communicator_world.peer_count = communicator_world.size;
    communicator_world.same_as_world = true;
    communicator_world.members = hash_members(&communicator_world);
    await_describe_members(&communicator_world);
    library.PMPI_Comm_group(library.comm_world, &world_group);
    library.PMPI_Comm_create_keyval(skip_attribute, delete_attribute, &keyval, NULL);
}

void communicators_stop(void)
{
    library.PMPI_Group_free(&world_group);
    library.PMPI_Comm_free_keyval(&keyval);
}

/* Returns a record whose peers are the group, or null. */
static struct communicator *translate(MPI_Group group, int count)
{
    struct communicator *communicator = allocate(count);
    int *ranks = world_allocate(count, sizeof(*ranks));

    if (!communicator || !ranks) {
        free(communicator);
        free(ranks);
        return NULL;
    }
    for (int peer = 0; peer < count; peer++)
        ranks[peer] = peer;
    library.PMPI_Group_translate_ranks(group, count, ranks, world_group, communicator->world_ranks);
    free(ranks);
    for (int peer = 0; peer < count; peer++)
        if (communicator->world_ranks[peer] == MPI_UNDEFINED)
            communicator->world_ranks[peer] = MODULE_NO_RANK;
    communicator->size = communicator->peer_count = count;
    communicator->members = hash_members(communicator);
    await_describe_members(communicator);
    return communicator;
}

static struct communicator *describe_group(MPI_Comm handle, int (*get)(MPI_Comm, MPI_Group *))
{
    MPI_Group group;
    int count = 0;

    if (get(handle, &group) != MPI_SUCCESS)
        return NULL;
    library.PMPI_Group_size(group, &count);

    struct communicator *communicator = translate(group, count);

    library.PMPI_Group_free(&group);
    return communicator;
}

static struct communicator *describe_inter(MPI_Comm handle, const struct communicator *local)
{
    struct communicator *both = describe_group(handle, library.PMPI_Comm_remote_group);

    if (!both)
        return NULL;
    both->inter = true;
    both->side = local->members < both->members ? 1 : 2;
    both->size = local->size;
    /* Each side has the groups the other way round. */
    both->members = hash_mix(hash_mix(NO_PARENT_INTER, MIN(both->members, local->members)),
                             MAX(both->members, local->members));
    return both;
}

/* Returns a record that lacks only its id, or null. */
static struct communicator *describe(MPI_Comm handle)
{
    int saved_errno = errno;
    struct communicator *communicator = describe_group(handle, library.PMPI_Comm_group);
    int inter = 0;

    library.PMPI_Comm_test_inter(handle, &inter);
    if (communicator && inter) {
        struct communicator *local = communicator;

        communicator = describe_inter(handle, local);
        free(local);
    }
    if (communicator)
        library.PMPI_Comm_rank(handle, &communicator->rank);
    errno = saved_errno;
    return communicator;
}

void communicator_install(MPI_Comm handle, struct communicator *communicator)
{
    int saved_errno = errno;

    world_lock();
    bool added = !handles_get(&communicators, HANDLE_KEY(handle)) &&
                 !handles_put(&communicators, HANDLE_KEY(handle), communicator);
    if (!added)
        communicator_release(communicator);
    world_unlock();

    if (added && library.PMPI_Comm_set_attr(handle, keyval, communicator) != MPI_SUCCESS)
        delete_attribute(handle, keyval, communicator, NULL);
    errno = saved_errno;
}

struct communicator *communicator_find(MPI_Comm handle)
{
    if (handle == library.comm_world)
        return &communicator_world;

    world_lock();
    struct communicator *communicator = handles_get(&communicators, HANDLE_KEY(handle));
    if (communicator)
        communicator_retain(communicator);
    world_unlock();
    return communicator;
}

/*
 * After an injection no communicator can be numbered, since one member may have seen its birth and
 * another not. Those that share an id then share a record, so that their messages are counted as
 * one series. Takes over a reference, and returns one.
 */
static struct communicator *share(struct communicator *communicator)
{
    world_lock();
    struct communicator *shared = handles_get(&shared_records, communicator->members);

    if (shared) {
        communicator_release(communicator);
        communicator = communicator_retain(shared);
    } else if (shared_records.count < SHARED_RECORDS_MAX &&
               !handles_put(&shared_records, communicator->members, communicator)) {
        communicator_retain(communicator);
    }
    world_unlock();
    return communicator;
}

/*
 * Members first use such a communicator in any order, so they cannot number it. Those with the
 * same members share an id, which is at least the same id on every rank.
 */
struct communicator *communicator_adopt(MPI_Comm handle)
{
    struct communicator *communicator = communicator_find(handle);

    if (communicator || !(communicator = describe(handle)))
        return communicator;
    communicator->id = hash_mix(NO_PARENT_ADOPTED, communicator->members);
    communicator_install(handle, world.is_injected ? share(communicator) : communicator);
    return communicator_find(handle);
}

/* Returns how many came before with this key. */
static uint64_t count_birth(struct handles *births, uint64_t key)
{
    world_lock();
    uint64_t *count = handles_get(births, key);

    if (!count) {
        count = world_allocate(1, sizeof(*count));
        if (count && handles_put(births, key, count)) {
            free(count);
            count = NULL;
        }
    }
    uint64_t earlier = count ? (*count)++ : 0;
    world_unlock();
    return earlier;
}

/* The tag tells apart the children that threads may create at the same time. */
static void name_child(struct communicator *parent, struct communicator *child, int tag)
{
    uint64_t key = hash_mix(child->members, tag);
    uint64_t origin = child->inter ? NO_PARENT_INTER : parent->id;
    uint64_t number = count_birth(child->inter ? &inter_births : &parent->births, key);

    child->id = hash_mix(hash_mix(key, origin), number);
    perfd_module_communicator(child->id, parent->id, child->rank, child->side);
}

void communicator_created(struct communicator *parent, MPI_Comm handle, int tag)
{
    bool is_named = parent && handle != library.comm_null && !world.is_injected;
    struct communicator *child = is_named ? describe(handle) : NULL;

    if (!child)
        return;
    name_child(parent, child, tag);
    communicator_install(handle, child);
}

/* Translating ranks takes quadratic time in some libraries, and a duplicate can do without. */
struct communicator *communicator_duplicate(struct communicator *parent)
{
    if (!parent || world.is_injected)
        return NULL;

    int rank_count = parent->same_as_world ? 0 : parent->peer_count;
    struct communicator *child = allocate(rank_count);

    if (!child)
        return NULL;
    child->members = parent->members;
    child->rank = parent->rank;
    child->size = parent->size;
    child->peer_count = parent->peer_count;
    child->inter = parent->inter;
    child->side = parent->side;
    child->same_as_world = parent->same_as_world;
    memcpy(child->world_ranks, parent->world_ranks, (size_t)rank_count * sizeof(int));
    child->range_count = parent->range_count;
    memcpy(child->ranges, parent->ranges, sizeof(child->ranges));
    name_child(parent, child, 0);
    return child;
}

void communicator_duplicated(struct communicator *parent, MPI_Comm handle)
{
    struct communicator *child = communicator_duplicate(parent);

    if (child)
        communicator_install(handle, child);
}
