/* The rare paths of entering a call and of finding its communicator. */
#include "agent/mpi/wrappers/call.h"

/* No MPI call takes this much stack, so a frame that far off belongs to another stack. */
#define MAX_NESTED_BYTES MIB

AGENT_THREAD_LOCAL struct open_call open_call;

/*
 * An error handler may leave a wrapper by longjmp or by an exception. That wrapper is gone if the
 * new call is not below it, or if its frame has been written over.
 */
__attribute__((no_sanitize("address"))) bool call_is_nested(void *const *frame)
{
    uintptr_t depth = (uintptr_t)open_call.frame - (uintptr_t)frame;

    return depth > 0 && depth < MAX_NESTED_BYTES && open_call.frame[1] == open_call.return_word;
}

void call_adopt(struct call *call)
{
    static atomic_flag noted = ATOMIC_FLAG_INIT;

    if (call->handle == library.comm_null)
        return;
    if (world_state() == WORLD_RUNNING)
        call->communicator = communicator_adopt(call->handle);
    else
        world_note_once(&noted, "MPI calls outside MPI_Init and MPI_Finalize have no peers or "
                                "bytes, for lack of world ranks; call MPI_Init too");
}

void call_begin_observed(struct call *call)
{
    open_call.bytes = 0;
    call->observer = perfd_timers_mpi_observer;
    call->observer->begin(perfd_module_name_text(call->name));
}

void call_end_observed(const struct call *call)
{
    call->observer->end(perfd_module_name_text(call->name), open_call.bytes);
}

void call_synchronize(unsigned index, MPI_Comm handle, void *const *frame)
{
    if (handle != library.comm_null && !(open_call.frame && call_is_nested(frame)))
        perfd_timers_mpi_observer->synchronize(perfd_module_name_text(library.names[index]),
                                               (uintptr_t)handle);
}
