/* What every wrapper does on its way in and out. */
#pragma once

#include <stdbool.h>

#include "agent/module.h"
#include "agent/mpi/wrappers/communicator.h"
#include "agent/mpi/wrappers/library.h"
#include "agent/mpi/wrappers/world.h"
#include "agent/timers.h"
#include "shared/util/macros.h"

/* The wrapper that a thread is in. */
struct open_call {
    void *const *frame; /* Null if there is none. */
    const void *return_word;
    uint64_t bytes;  /* Sent and received, for the observer. */
    bool has_polled; /* The core holds polls that no record tells of yet. */
};

struct call {
    uint32_t name;
    const struct mpi_observer *observer; /* Mostly null. */
    MPI_Comm handle;                     /* The communicator that it uses, or MPI_COMM_NULL. */
    struct communicator *communicator;   /* A reference to its record, once that is known. */
    bool polls;                          /* It returns at once if it finds nothing. */
    bool goes_on;                        /* What it starts ends in a later call. */
    uint32_t ticket;                     /* Of what it started. */
    uint32_t number;                     /* Of the message that it claimed. */
    struct posting *posting;             /* Of that message, if its number must wait. */
};

extern AGENT_HIDDEN AGENT_THREAD_LOCAL struct open_call open_call;

bool call_is_nested(void *const *frame);
void call_adopt(struct call *call);
void call_begin_observed(struct call *call);
void call_end_observed(const struct call *call);
/* Lets the observer time the wait for the other members, before a blocking collective. */
void call_synchronize(unsigned index, MPI_Comm handle, void *const *frame);

/* Returns false for a call made from within another, which is passed on and not measured. */
static inline bool call_enter(struct call *call, unsigned index, bool polls, void *const *frame,
                              const void *call_site)
{
    if (UNLIKELY(open_call.frame) && call_is_nested(frame))
        return false;
    /* On both processors a frame starts with the caller's frame and the return address. */
    open_call.frame = frame;
    open_call.return_word = frame[1];
    if (UNLIKELY(open_call.has_polled) && !polls) {
        open_call.has_polled = false;
        perfd_module_end_polls();
    }
    if (UNLIKELY(world_state() == WORLD_WAITING))
        world_start();
    *call =
        (struct call){.name = library.names[index], .handle = library.comm_null, .polls = polls};
    if (UNLIKELY(perfd_timers_mpi_observer))
        call_begin_observed(call);
    perfd_module_enter(call->name, frame, call_site);
    return true;
}

static inline void call_use(struct call *call, MPI_Comm handle)
{
    call->handle = handle;
    if (LIKELY(world_state() == WORLD_RUNNING))
        call->communicator =
            handle == library.comm_world ? &communicator_world : communicator_find(handle);
}

/* Only for a call that succeeded, which proves its handle valid. May return null. */
static inline struct communicator *call_communicator(struct call *call)
{
    if (UNLIKELY(!call->communicator))
        call_adopt(call);
    return call->communicator;
}

static inline void call_leave(struct call *call)
{
    if (call->polls)
        open_call.has_polled = perfd_module_leave_poll(call->name);
    else
        perfd_module_leave(call->name);
    if (UNLIKELY(call->observer))
        call_end_observed(call);
    open_call.frame = NULL;
    if (call->communicator && call->communicator != &communicator_world) {
        world_lock();
        communicator_release(call->communicator);
        world_unlock();
    }
}
