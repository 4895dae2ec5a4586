/* What the launcher that started this process says about its job. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * If this process is one rank of several, returns a key that all of them arrive at, on any node.
 * Otherwise returns null.
 */
char *launcher_job_key(void);

/* Returns a key for a job that starts with this process. */
char *launcher_new_key(void);

bool launcher_is_ancestor(pid_t pid);

/* True unless the launcher says that another rank comes first on this node. */
bool launcher_is_first_on_node(void);
