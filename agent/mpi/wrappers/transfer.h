/* Reports the data of windows and files. */
#pragma once

#include <string.h>

#include "agent/mpi/wrappers/collective.h"
#include "agent/mpi/wrappers/type.h"
#include "agent/mpi/wrappers/world.h"

static inline void transfer_report(struct call *call, uint64_t sent_bytes, uint64_t received_bytes)
{
    collective_report(call, MODULE_NO_RANK, sent_bytes, received_bytes);
}

/* With MPI_NO_OP, the count and the type may hold anything. */
static inline uint64_t transfer_operand_bytes(MPI_Op op, MPI_Count count, MPI_Datatype type)
{
    return op == library.no_op ? 0 : type_bytes(count, type);
}

/* A library may leave the status alone when it moves nothing, so the count starts at 0. */
static inline MPI_Status *transfer_status(MPI_Status *status, MPI_Status *own)
{
    if (status == MPI_STATUS_IGNORE)
        return memset(own, 0, sizeof(*own));
    if (status && world_state() == WORLD_RUNNING)
        library.PMPI_Status_set_elements(status, library.byte, 0);
    return status;
}
