/* The agent's libraries, found from where this program lies: in a build tree or a prefix. */
#pragma once

#include <stdbool.h>

#include "daemon/options.h"
#include "shared/util/error.h"

#define LIBRARY_CORE "libperfd.so.0"
#define LIBRARY_MPI "libperfd-mpi.so"
#define LIBRARY_OPENMP "libperfd-openmp.so"
#define LIBRARY_IO "libperfd-io.so"

struct libraries {
    char *core_folder;
    bool is_installed; /* Else each module lies in a folder of its own. */
};

/* Fails if the core is missing or cannot be preloaded. Finish the libraries even then. */
int libraries_init(struct libraries *libraries, struct error *error);
void libraries_finish(struct libraries *libraries);

/* Returns the path of a file of the module in agent/MODULE, or null if it is not there. */
char *libraries_find(const struct libraries *libraries, const char *module, const char *file);
bool libraries_have(const struct libraries *libraries, const char *module, const char *file);

/* Fails if the source needs a preloaded module that is not there. */
int libraries_check_source(const struct libraries *libraries, enum source_id id,
                           struct error *error);

/* Whether the core is in this process's LD_PRELOAD. */
bool libraries_are_preloaded(void);

/* Adds the core, and the modules of these sources, to this process's LD_PRELOAD. */
void libraries_preload(const struct libraries *libraries, uint32_t sources);
