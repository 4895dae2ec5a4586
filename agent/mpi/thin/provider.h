/* A provider is what some part of the job sees as MPI: a library, and any tools in front of it. */
#pragma once

#include "agent/mpi/call_list.h"

struct provider {
    void *next[CALL_COUNT];    /* Where each call would go without perfd, or null. */
    void *targets[CALL_COUNT]; /* Its wrapper, or else the same. */
    void (*forget)(void);      /* See struct binding. */
};

/* A scope is a dlopen handle, searched after the global symbols; null is those alone. */
void *provider_lookup(void *scope, const char *name);

/* Returns the scope of the loaded object around an address, for the caller to close, or null. */
void *provider_open_scope(const void *address);

/*
 * Returns the provider in a scope, after loading its module if it is new. Returns null when there
 * are too many, and while another is being set up: waiting could deadlock on the loader's lock.
 */
const struct provider *provider_get(void *scope);
