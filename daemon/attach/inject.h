/* Brings the MPI layer into the processes of a running job. */
#pragma once

#include "shared/util/error.h"
#include "shared/util/procfs.h"

struct injection_outcome {
    size_t equipped; /* Processes that have the layer now. */
    size_t refused;
    struct error first_refusal;
};

/* Call it before starting any thread. It passes over the processes that do not use MPI. */
void inject_all(const number_list *pids, const char *library, struct injection_outcome *outcome);
