/* Finds the node's devices in sysfs, such that no byte or joule is counted twice. */
#pragma once

#include "daemon/sources/node/meters.h"

/* Adds a meter for all that it finds. Returns, allocated, what is missing and why; may be empty. */
char *devices_find(struct meters *meters);
