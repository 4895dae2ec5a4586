/* Everything that a row of the tables in agent/mpi/calls may name. */
#pragma once

#include "agent/mpi/wrappers/await.h"
#include "agent/mpi/wrappers/batch.h"
#include "agent/mpi/wrappers/call.h"
#include "agent/mpi/wrappers/collective.h"
#include "agent/mpi/wrappers/communicator.h"
#include "agent/mpi/wrappers/group.h"
#include "agent/mpi/wrappers/library.h"
#include "agent/mpi/wrappers/message.h"
#include "agent/mpi/wrappers/neighbours.h"
#include "agent/mpi/wrappers/request.h"
#include "agent/mpi/wrappers/transfer.h"
#include "agent/mpi/wrappers/type.h"
#include "agent/mpi/wrappers/world.h"

#define CHECK_PROTOTYPE(name)                                                               \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), __typeof__(wrap_##name)), \
                   "the row of " #name " differs from mpi.h")

/* By call. */
extern AGENT_HIDDEN void *const wrappers[CALL_COUNT];
