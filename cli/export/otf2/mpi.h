/*
 * Turns one thread's MPI records into OTF2's events.
 *
 * A record has the time of its call's start. OTF2 wants what begins there and what ends at the
 * call's end, so the ends wait until the call is left.
 */
#pragma once

#include "cli/export/otf2/trace.h"

#define RECORD(name) PERFD__V1__EVENT_CHUNK__RECORD__##name

enum ending_kind {
    ENDING_RECEIVE,
    ENDING_SEND,
    ENDING_CANCEL,
    ENDING_COLLECTIVE,
};

/* The end of an operation. */
struct ending {
    enum ending_kind kind;
    uint32_t request; /* 0 for a blocking operation. */
    uint32_t communicator;
    uint32_t peer; /* Or the root. */
    uint32_t tag;
    OTF2_CollectiveOp operation;
    uint64_t sent_bytes;
    uint64_t received_bytes;
};

/* The window and the target of the open call. */
struct rma_aim {
    uint32_t window; /* Its communicator, or COMMUNICATORS_NONE. */
    uint32_t target; /* OTF2_UNDEFINED_UINT32 for all. */
};

/* Accesses that no synchronisation has completed yet, or a lock that is held. */
struct rma_open {
    struct rma_aim aim;
    uint64_t matching_id; /* 0 for a lock. */
};

struct mpi_thread {
    struct writer *writer;
    uint32_t rank;      /* Or PROFILE_NONE. */
    struct region call; /* The last MPI call to be entered. */
    uint32_t depth;     /* 1 inside that call, more inside a callee, and 0 outside. */
    ARRAY(struct ending) endings;
    struct map requests; /* From a ticket to its ending, allocated. */

    struct rma_aim aim;
    bool is_synchronising; /* It has written the start of a window's collective. */
    ARRAY(struct rma_open) rma_open;
    uint64_t matching_id;
};

/*
 * Keeps the set of tickets that a thread has started and not ended, a bit for each. Once all its
 * records have passed, those are the operations whose end the trace will not have.
 */
void mpi_follow_tickets(struct map *open_tickets, const struct timeline_record *record);

struct hole_channel mpi_channel(uint32_t rank, bool is_receive, const uint64_t *values);

void mpi_thread_init(struct mpi_thread *thread, struct writer *writer);
void mpi_thread_finish(struct mpi_thread *thread);

/* Call them after the event of any enter, and before that of any leave. */
void mpi_enter(struct mpi_thread *thread, uint32_t region);
void mpi_leave(struct mpi_thread *thread);
void mpi_take_record(struct mpi_thread *thread, uint32_t kind, const uint64_t *values);

/* The one-sided part, in rma.c. The second takes a COLLECTIVE, and fails for an unknown window. */
void rma_take_aim(struct mpi_thread *thread, uint64_t id, uint64_t stored_peer, bool is_exclusive);
bool rma_take_transfer(struct mpi_thread *thread, const uint64_t *values);
void rma_leave(struct mpi_thread *thread);
