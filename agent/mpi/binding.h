/* What the thin layer and a module of wrappers agree on. It needs no mpi.h. */
#pragma once

#include <stdint.h>

#include "agent/attributes.h"
#include "agent/mpi/call_list.h"

#define BINDING_SOURCE "mpi"

#define BINDING_NAME(index, name) #name,
/* Arrays and not pointers, which would need relocating in every process. */
static const char call_names[CALL_COUNT][CALL_NAME_SIZE] = {CALL_LIST(BINDING_NAME)};

struct binding {
    uint32_t checksum; /* CALL_LIST_CHECKSUM, as the thin layer was built. */
    void *library;     /* A dlopen handle of the MPI library. */
    void *const *next; /* Where each call would go without perfd, or null. Lasts for ever. */
    void **targets;    /* A copy of next, in which the module puts its wrappers. */
    /*
     * Null unless the layer was injected. The module puts a function here, to be called whenever
     * calls have passed it by.
     */
    void (**forget)(void);
};

/* A module's one export. Returns null, or why it cannot work; then it has changed no target. */
AGENT_EXPORT const char *perfd_mpi_bind(const struct binding *binding);
