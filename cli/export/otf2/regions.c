/* The tables of roles. */
#include "cli/export/otf2/regions.h"

#include <fnmatch.h>
#include <string.h>

#include "shared/segment/openmp.h"
#include "shared/util/text.h"

#define ROLE(name) OTF2_REGION_ROLE_##name
#define COLLECTIVE(role, operation) ROLE(role), ACTION_COLLECTIVE, OTF2_COLLECTIVE_OP_##operation
#define WINDOW(action, operation) ROLE(RMA), ACTION_##action, OTF2_COLLECTIVE_OP_##operation
#define ATOMIC(type) ROLE(RMA), ACTION_ATOMIC, OTF2_RMA_ATOMIC_TYPE_##type
#define PLAIN(role) ROLE(role), ACTION_NONE, 0

/* The first row that matches counts. Case does not, so that "?(I)Bcast" covers MPI_Ibcast. */
static const struct rule {
    const char *pattern;
    OTF2_RegionRole role;
    enum region_action action;
    uint8_t operation;
} mpi_rules[] = {
    {"?(I)Barrier", COLLECTIVE(BARRIER, BARRIER)},
    {"?(I)Bcast", COLLECTIVE(COLL_ONE2ALL, BCAST)},
    {"?(I)Scatter", COLLECTIVE(COLL_ONE2ALL, SCATTER)},
    {"?(I)Scatterv", COLLECTIVE(COLL_ONE2ALL, SCATTERV)},
    {"?(I)Gather", COLLECTIVE(COLL_ALL2ONE, GATHER)},
    {"?(I)Gatherv", COLLECTIVE(COLL_ALL2ONE, GATHERV)},
    {"?(I)Reduce", COLLECTIVE(COLL_ALL2ONE, REDUCE)},
    {"?(I)Allgather", COLLECTIVE(COLL_ALL2ALL, ALLGATHER)},
    {"?(I)Allgatherv", COLLECTIVE(COLL_ALL2ALL, ALLGATHERV)},
    {"?(I)Alltoall", COLLECTIVE(COLL_ALL2ALL, ALLTOALL)},
    {"?(I)Alltoallv", COLLECTIVE(COLL_ALL2ALL, ALLTOALLV)},
    {"?(I)Alltoallw", COLLECTIVE(COLL_ALL2ALL, ALLTOALLW)},
    {"?(I)Allreduce", COLLECTIVE(COLL_ALL2ALL, ALLREDUCE)},
    {"?(I)Reduce_scatter", COLLECTIVE(COLL_ALL2ALL, REDUCE_SCATTER)},
    {"?(I)Reduce_scatter_block", COLLECTIVE(COLL_ALL2ALL, REDUCE_SCATTER_BLOCK)},
    {"?(I)Scan", COLLECTIVE(COLL_OTHER, SCAN)},
    {"?(I)Exscan", COLLECTIVE(COLL_OTHER, EXSCAN)},
    {"?(I)Neighbor_*", PLAIN(COLL_OTHER)},
    {"@(Comm_@(dup|split|create)|Cart_|Graph_|Dist_graph_|Intercomm_)*",
     COLLECTIVE(COLL_OTHER, CREATE_HANDLE)},
    {"Finalize", COLLECTIVE(COLL_OTHER, DESTROY_HANDLE)},
    {"Win_create*", WINDOW(WINDOW_CREATE, CREATE_HANDLE)},
    {"Win_allocate*", WINDOW(WINDOW_CREATE, CREATE_HANDLE_AND_ALLOCATE)},
    {"Win_free", WINDOW(WINDOW_FREE, DESTROY_HANDLE)},
    {"Win_fence", WINDOW(FENCE, BARRIER)},
    {"Win_lock*", ROLE(RMA), ACTION_LOCK, 0},
    {"Win_unlock*", ROLE(RMA), ACTION_UNLOCK, 0},
    {"Win_@(flush*|complete)", ROLE(RMA), ACTION_FLUSH, 0},
    {"Win_*", PLAIN(RMA)},
    {"?(R)Put", ROLE(RMA), ACTION_PUT, 0},
    {"?(R)Get", ROLE(RMA), ACTION_GET, 0},
    {"?(R)Accumulate", ATOMIC(ACCUMULATE)},
    {"@(?(R)Get_accumulate|Fetch_and_op)", ATOMIC(FETCH_AND_ACCUMULATE)},
    {"Compare_and_swap", ATOMIC(COMPARE_AND_SWAP)},
    {"File_?(i)@(read|write|sync)*", PLAIN(FILE_IO)},
    {"File_*", PLAIN(FILE_IO_METADATA)},
    {"@(*send*|*recv*|*probe|Start*|Wait*|Test*)", PLAIN(POINT2POINT)},
    {"*", PLAIN(FUNCTION)},
};

static const OTF2_RegionRole openmp_roles[OPENMP_CONSTRUCT_COUNT] = {
    [OPENMP_PARALLEL] = ROLE(PARALLEL),
    [OPENMP_FOR] = ROLE(LOOP),
    [OPENMP_SECTIONS] = ROLE(SECTIONS),
    [OPENMP_SINGLE] = ROLE(SINGLE),
    [OPENMP_TASK] = ROLE(TASK),
    [OPENMP_PARALLEL_WAIT] = ROLE(IMPLICIT_BARRIER),
    [OPENMP_FOR_WAIT] = ROLE(IMPLICIT_BARRIER),
    [OPENMP_SECTIONS_WAIT] = ROLE(IMPLICIT_BARRIER),
    [OPENMP_SINGLE_WAIT] = ROLE(IMPLICIT_BARRIER),
    [OPENMP_BARRIER_WAIT] = ROLE(BARRIER),
    [OPENMP_TASKWAIT] = ROLE(TASK_WAIT),
    [OPENMP_TASKGROUP_WAIT] = ROLE(TASK_WAIT),
    [OPENMP_CRITICAL_WAIT] = ROLE(CRITICAL),
    [OPENMP_LOCK_WAIT] = ROLE(WRAPPER),
    [OPENMP_ORDERED_WAIT] = ROLE(ORDERED),
    [OPENMP_ATOMIC_WAIT] = ROLE(ATOMIC),
};

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static struct region plain(uint32_t name, OTF2_Paradigm paradigm, OTF2_RegionRole role)
{
    return (struct region){.name = name, .paradigm = paradigm, .role = role};
}

static struct region mpi_region(uint32_t name, const char *text)
{
    const struct rule *rule = mpi_rules;

    text = text_after(text, "MPI_") ?: text;
    while (rule < &mpi_rules[LENGTH(mpi_rules) - 1] && !matches(rule->pattern, text))
        rule++;
    return (struct region){name, OTF2_PARADIGM_MPI, rule->role, rule->action, rule->operation};
}

static OTF2_RegionRole openmp_role(const char *construct)
{
    for (enum openmp_construct i = 0; i < OPENMP_CONSTRUCT_COUNT; i++) {
        if (strcmp(openmp_construct_text(i), construct) == 0)
            return openmp_roles[i];
    }
    return ROLE(CODE);
}

struct region region_of_call(const struct profile *profile, uint32_t name)
{
    const struct name *named = &profile->names.items[name];

    switch (named->kind) {
    case PERFD__V1__SITE__KIND__MPI:
        return mpi_region(name, named->text);
    case PERFD__V1__SITE__KIND__FUNCTION:
        return plain(name, OTF2_PARADIGM_COMPILER, ROLE(FUNCTION));
    case PERFD__V1__SITE__KIND__REGION:
        return plain(name, OTF2_PARADIGM_USER, ROLE(CODE));
    case PERFD__V1__SITE__KIND__OPENMP:
        return plain(name, OTF2_PARADIGM_OPENMP, openmp_role(named->unit));
    case PERFD__V1__SITE__KIND__IO:
        return plain(name, OTF2_PARADIGM_NONE,
                     matches("*@(read|write|sync|flush|put|get|print)*", named->text)
                         ? ROLE(FILE_IO)
                         : ROLE(FILE_IO_METADATA));
    default:
        return plain(name, OTF2_PARADIGM_MEASUREMENT_SYSTEM, ROLE(ARTIFICIAL));
    }
}

struct region region_of_gpu_work(const struct gpu_work *work)
{
    return plain(work->name, OTF2_PARADIGM_CUDA,
                 work->kind == GPU_WORK_CALL     ? ROLE(WRAPPER)
                 : work->kind == GPU_WORK_KERNEL ? ROLE(FUNCTION)
                                                 : ROLE(DATA_TRANSFER));
}
