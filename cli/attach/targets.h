/* Which running processes the user means: by pid, by name or by Slurm job. */
#pragma once

#include "shared/util/error.h"
#include "shared/util/procfs.h"
#include "shared/util/text.h"

struct target_request {
    char *const *pids; /* As typed, and ended by null. Commas may join several. */
    const text_list *names;
    const char *slurm_job; /* Or null. */
};

/*
 * Lists them, without their descendants, and checks that they may be watched. Fails with -EINVAL if
 * the request itself is wrong.
 */
int targets_find(const struct target_request *request, number_list *pids, struct error *error);

/* The strings in a process's "cmdline" or "environ", followed by a null that is not counted. */
void targets_read_strings(pid_t pid, const char *file, text_list *strings);
