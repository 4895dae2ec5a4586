/* What differs between the thin layer that is preloaded (route.c) and the injected one. */
#pragma once

#include <stdbool.h>

#include "agent/mpi/thin/provider.h"

extern const bool layer_is_injected;

/* The global function that the job's call of this name would reach without perfd, or null. */
void *layer_lookup(const char *name);

/* Leads the job's calls to a provider's new wrappers. */
void layer_connect(const struct provider *provider);
