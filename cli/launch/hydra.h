/* What Hydra's proxy, the parent of a node's ranks, knows about its launch. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Returns the address that all proxies report to, or null if that process is no proxy. */
char *hydra_read_address(pid_t pid);

/* Returns a number that all of a launch's proxies share, or 0 if this one may not be read. */
uint64_t hydra_read_launch(pid_t proxy);
