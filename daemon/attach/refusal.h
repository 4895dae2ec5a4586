/* Why a running process may not be looked at, and what to do about it. */
#pragma once

#include <sys/types.h>

#include "shared/util/error.h"

/* Is it there, and this user's to watch from outside? */
int refusal_check_access(pid_t pid, struct error *error);

/* May it also be stopped, and its memory be read? */
int refusal_check_ptrace(pid_t pid, struct error *error);
