/* Reports collectives among neighbours. A block for or from MPI_PROC_NULL does not count. */
#pragma once

#include "agent/mpi/wrappers/collective.h"

void neighbours_allgather(struct call *call, const struct blocks *send,
                          const struct blocks *receive);
void neighbours_alltoall(struct call *call, const struct blocks *send,
                         const struct blocks *receive);
