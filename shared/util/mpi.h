/* What the name of an MPI function tells. */
#pragma once

#include <stdbool.h>

/* Whether this MPI function returns at once if it finds nothing. */
bool mpi_call_is_poll(const char *name);

/* Whether nobody leaves this collective before all have come. */
bool mpi_call_holds_all(const char *name);
