/* Points the job's imports of MPI calls elsewhere. */
#pragma once

#include <stdbool.h>

#include "agent/mpi/thin/provider.h"

struct rebinding {
    const struct provider *provider;
    void *destinations[CALL_COUNT]; /* Null for a call that is left alone. */
    bool takes_unbound[CALL_COUNT]; /* An unbound import would come to the provider's function. */
};

/* Covers the objects that are loaded now. Returns false if an import could not be changed. */
bool rebind_imports(const struct rebinding *rebinding);
