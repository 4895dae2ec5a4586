/* A process's place in its job, as the launcher's variables tell it. */
#pragma once

#include <stdint.h>

/* Returns a variable's value, or null. */
typedef const char *rank_lookup(void *context, const char *name);

struct rank_place {
    int32_t rank;        /* -1 if no launcher gave one. */
    uint32_t world_size; /* 0 if unknown. */
};

/* A null `lookup` reads this process's own environment. */
struct rank_place rank_from_environment(rank_lookup *lookup, void *context);
