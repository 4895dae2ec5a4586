/*
 * Programs such as mpi4py test at run time whether a call of MPI 4 exists, and a jump would tell
 * them so of an MPI that lacks it. So those calls have none. Where the library has them, the
 * imports of the objects that are loaded by then are pointed at the wrappers instead.
 */
#pragma once

#include <stdbool.h>

#include "agent/mpi/thin/provider.h"

/* Returns false if an import could not be changed. */
bool rebind_newer_calls(const struct provider *provider);
