/* Tells which processes do a job's work, and which of them made it fail. */
#pragma once

#include "cli/profile/profile.h"

/* Marks wrappers and users of MPI, and fills in the profile's ranks and main process. */
void roles_assign(struct profile *profile);

/* Whether it called MPI_Abort, a signal killed it, or its exit code was not 0. */
bool process_failed(const struct process *process);

/* Whether it is a command that perfd-run was given. */
static inline bool process_is_launched(const struct process *process)
{
    return process->parent == PROFILE_NONE && !process->undefined;
}

/* Returns a process whose program starts ranks, such as mpirun, or null. */
const struct process *roles_find_launcher(const struct profile *profile);

/* Returns the process whose end began the job's failure, or null if the job did not fail. */
const struct process *roles_find_culprit(const struct profile *profile);
