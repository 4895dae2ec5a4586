/* The little that libgptl needs of MPI. */
#include "agent/gptl/mpi.h"

#include <errno.h>
#include <limits.h>

#include "agent/gptl/calls.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

/*
 * A handle is a pointer in Open MPI and an int in the MPICH family. Both travel in a register, so
 * one set of prototypes serves. Each of these is null if the program lacks it.
 */
typedef uintptr_t handle;
struct status {
    uint64_t words[8];
};
#define WEAK __attribute__((weak))

WEAK int MPI_Initialized(int *flag);
WEAK int MPI_Finalized(int *flag);
WEAK int MPI_Comm_rank(handle communicator, int *rank);
WEAK int MPI_Comm_size(handle communicator, int *size);
WEAK int MPI_Comm_dup(handle communicator, handle *copy);
WEAK int MPI_Comm_free(handle *communicator);
WEAK handle MPI_Comm_f2c(int communicator);
WEAK int MPI_Barrier(handle communicator);
WEAK int MPI_Send(const void *data, int count, handle type, int to, int tag, handle communicator);
WEAK int MPI_Recv(void *data, int count, handle type, int from, int tag, handle communicator,
                  struct status *status);
WEAK int MPI_Allgather(const void *own, int own_count, handle own_type, void *all, int count,
                       handle type, handle communicator);
WEAK extern char ompi_mpi_comm_world;
WEAK extern char ompi_mpi_byte;
WEAK void MPIR_Dup_fn(void);

/* From MPICH's ABI. */
#define MPICH_COMM_WORLD 0x44000000
#define MPICH_BYTE 0x4c00010d
#define MPICH_KIND_MASK 0x3c000000
#define LOWEST_ADDRESS 4096

static AGENT_THREAD_LOCAL bool is_at_work; /* Its own calls get no timers. */
static AGENT_THREAD_LOCAL bool has_seen_call;
static bool synchronizes;

static bool is_running(void)
{
    int has_begun = 0;
    int has_ended = 0;

    if (!MPI_Initialized || !MPI_Comm_rank || !MPI_Comm_size || !MPI_Barrier)
        return false;
    MPI_Initialized(&has_begun);
    if (MPI_Finalized)
        MPI_Finalized(&has_ended);
    return has_begun && !has_ended;
}

/* 0 if the MPI is of no known family. */
static handle byte_type(void)
{
    return &ompi_mpi_byte ? (handle)&ompi_mpi_byte : MPIR_Dup_fn ? MPICH_BYTE : 0;
}

/* A part of the program that was built without MPI passes some small number. */
static bool may_be_communicator(handle communicator)
{
    if (&ompi_mpi_byte)
        return communicator >= LOWEST_ADDRESS;
    return !MPIR_Dup_fn || (communicator & MPICH_KIND_MASK) == (MPICH_COMM_WORLD & MPICH_KIND_MASK);
}

struct ranks mpi_ranks_of(uintptr_t communicator)
{
    struct ranks ranks = {is_running() && may_be_communicator(communicator), communicator, 0, 1};

    if (ranks.has_mpi) {
        MPI_Comm_rank(communicator, &ranks.rank);
        MPI_Comm_size(communicator, &ranks.size);
    }
    return ranks;
}

struct ranks mpi_ranks_of_fortran(int communicator)
{
    return mpi_ranks_of(MPI_Comm_f2c && is_running() ? MPI_Comm_f2c(communicator)
                                                     : (uint32_t)communicator);
}

static bool send_summary(handle communicator, int to, const struct timing_summary *summary)
{
    size_t size;
    char *bytes = timing_summary_pack(summary, &gptl.options, &size);
    int count = (int)MIN(size, INT_MAX);
    bool is_sent = MPI_Send(&count, sizeof(count), byte_type(), to, 0, communicator) == 0 &&
                   MPI_Send(bytes, count, byte_type(), to, 0, communicator) == 0;

    free(bytes);
    return is_sent;
}

static bool receive_summary(handle communicator, int from, struct timing_summary *summary)
{
    struct status status;
    int count = 0;

    if (MPI_Recv(&count, sizeof(count), byte_type(), from, 0, communicator, &status) != 0 ||
        count < 0)
        return false;

    char *bytes = memory_new((size_t)count, 1);
    bool is_whole = MPI_Recv(bytes, count, byte_type(), from, 0, communicator, &status) == 0 &&
                    timing_summary_add_packed(summary, bytes, (size_t)count);
    free(bytes);
    return is_whole;
}

/* A binomial tree, in which each rank gathers a run of those above it, in order. */
static bool reduce_on(handle communicator, struct ranks ranks, struct timing_summary *summary)
{
    bool is_whole = true;

    for (int64_t step = 1; step < ranks.size; step *= 2) {
        if (ranks.rank & step)
            return send_summary(communicator, (int)(ranks.rank - step), summary) && is_whole;
        if (ranks.rank + step < ranks.size)
            is_whole &= receive_summary(communicator, (int)(ranks.rank + step), summary);
    }
    return is_whole;
}

int mpi_reduce(struct ranks ranks, struct timing_summary *summary, struct error *error)
{
    handle copy = 0;

    if (ranks.size == 1)
        return 0;
    if (!byte_type() || !MPI_Comm_dup || !MPI_Comm_free || !MPI_Send || !MPI_Recv)
        return error_set(error, ENOTSUP,
                         "the summary has only the first rank; link Open MPI or an MPI of the "
                         "MPICH family, as a shared library");

    /* On a copy, no receive of the program's can take these messages. */
    is_at_work = true;
    bool is_whole = MPI_Comm_dup(ranks.communicator, &copy) == 0;
    if (is_whole) {
        is_whole = reduce_on(copy, ranks, summary);
        MPI_Comm_free(&copy);
    }
    is_at_work = false;
    return is_whole
               ? 0
               : error_set(error, EIO,
                           "MPI has failed, so the summary lacks ranks; check the communicator");
}

int mpi_time_barrier(struct ranks ranks, const char *name)
{
    int started = GPTLstart(name);
    int code = ranks.has_mpi ? MPI_Barrier(ranks.communicator) : 0;

    if (started < 0 || GPTLstop(name) < 0)
        return -1;
    return code ? state_fail("GPTLbarrier", "MPI_Barrier gave %d; check the communicator", code)
                : 0;
}

int GPTLbarrier(GPTL_COMMUNICATOR communicator, const char *name)
{
    return mpi_time_barrier(mpi_ranks_of(communicator), name);
}

/* The barrier stays even where GPTL is disabled or finalized, since the other ranks expect it. */
static void synchronize(const char *name, uintptr_t communicator)
{
    char timer[NAME_LENGTH_MAX + 1];

    if (is_at_work || !synchronizes)
        return;
    snprintf(timer, sizeof(timer), "sync_%s", text_after(name, "MPI_") ?: name);
    calls_start_own(timer, false);
    is_at_work = true;
    MPI_Barrier(communicator);
    is_at_work = false;
    calls_stop_own(timer, false, 0);
}

static void begin_call(const char *name)
{
    has_seen_call = true;
    if (!is_at_work && gptl.options.sync_mpi)
        calls_start_own(name, true);
}

static void end_call(const char *name, uint64_t bytes)
{
    if (!is_at_work && gptl.options.sync_mpi)
        calls_stop_own(name, true, bytes);
}

/* A barrier that only the ranks under perfd-run make would hang the job. */
static bool are_all_observed(void)
{
    struct ranks world =
        mpi_ranks_of(&ompi_mpi_comm_world ? (handle)&ompi_mpi_comm_world : MPICH_COMM_WORLD);
    bool *answers = memory_new((size_t)world.size, sizeof(*answers));
    int count = 0;

    is_at_work = true;
    MPI_Barrier(world.communicator);

    bool is_observed = has_seen_call;
    MPI_Allgather(&is_observed, 1, byte_type(), answers, 1, byte_type(), world.communicator);
    is_at_work = false;
    for (int rank = 0; rank < world.size; rank++)
        count += answers[rank];
    free(answers);
    if (world.rank == 0 && count && count < world.size)
        log_line("GPTLsync_mpi times no waits, since only %d of %d ranks run under perfd-run",
                 count, world.size);
    return count == world.size;
}

void mpi_observe(void)
{
    static const struct mpi_observer observer = {synchronize, begin_call, end_call};

    if (perfd_timers_mpi_observer || !byte_type() || !MPI_Barrier || !MPI_Allgather)
        return;
    perfd_timers_mpi_observer = &observer;
    /* Before MPI_Init there is nobody to ask. */
    synchronizes = !is_running() || are_all_observed();
}
