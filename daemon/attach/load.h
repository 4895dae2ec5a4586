/* Loads a library into a running process that uses MPI. */
#pragma once

#include <sys/types.h>

#include "shared/util/error.h"

/*
 * The caller must be a process that nobody is likely to kill: until this returns, it alone can put
 * the thread back that it has borrowed. Fails with -ENODATA if the process has no MPI library, and
 * with -ESRCH if it has ended.
 */
int load_library(pid_t pid, const char *path, struct error *reason);
