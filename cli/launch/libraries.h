/* The agent's libraries, found from where this program lies, in the build tree or under a prefix.
 */
#pragma once

#include <stdbool.h>

#include "shared/util/error.h"

#define LIBRARY_CORE "libperfd.so.0"
#define LIBRARY_MPI "libperfd-mpi.so"

struct libraries {
    char *core_folder;
    char *mpi_folder;     /* Holds LIBRARY_MPI and the module for each MPI, if they were built. */
    char *preload_folder; /* See agent/preload. */
    char *papi_folder;
    char *cuda_folder;
};

/* Fails if the core is missing or cannot be preloaded. Finish the libraries even then. */
int libraries_init(struct libraries *libraries, struct error *error);
void libraries_finish(struct libraries *libraries);

/* `name` is a file in the MPI folder. */
bool libraries_have_mpi(const struct libraries *libraries, const char *name);

/* Whether the core is in this process's LD_PRELOAD. */
bool libraries_are_preloaded(void);

/* Adds the core, and if asked the MPI layer, to this process's LD_PRELOAD. */
void libraries_preload(const struct libraries *libraries, bool with_mpi);
