/* Makes a folder ready for a job's recording. All of the job's nodes may do so at once. */
#pragma once

#include <stdbool.h>

#include "cli/launch/job.h"

/* Refuses a folder with another job's files, or with `force` removes those and nothing else. */
int folder_prepare(const struct job *job, bool force, bool *created, struct error *error);

/* For a job that never ran: removes its files, and the folder too if it was `created`. */
void folder_discard(const struct job *job, bool created);
