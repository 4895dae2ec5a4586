/* A process's place in its job, as the launcher's variables tell it. */
#include "shared/util/rank.h"

#include <stdlib.h>

#include "shared/util/quantity.h"

struct launcher {
    const char *rank;
    const char *world_size; /* Null if the launcher has no such variable. */
    const char *guard;      /* If not null, it must hold a number too. */
};

/* Launchers start each other, so the first that fits is the innermost. */
static const struct launcher launchers[] = {
    {"RANK", "WORLD_SIZE", NULL},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", NULL},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", NULL},
    {"PMI_RANK", "PMI_SIZE", NULL},
    {"PALS_RANKID", "PMI_SIZE", NULL},
    /* A batch script has a SLURM_PROCID too, but it is in no step, and is no rank. */
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_ID"},
};

static int32_t read_number(rank_lookup *lookup, void *context, const char *name)
{
    const char *text = !name ? NULL : lookup ? lookup(context, name) : getenv(name);
    struct error error;
    uint64_t number;

    if (!text || quantity_parse_count(text, &number, &error) < 0 || number > INT32_MAX)
        return -1;
    return (int32_t)number;
}

struct rank_place rank_from_environment(rank_lookup *lookup, void *context)
{
    for (size_t i = 0; i < LENGTH(launchers); i++) {
        const struct launcher *launcher = &launchers[i];
        int32_t rank = read_number(lookup, context, launcher->rank);

        if (rank < 0 || (launcher->guard && read_number(lookup, context, launcher->guard) < 0))
            continue;

        int32_t world_size = read_number(lookup, context, launcher->world_size);
        return (struct rank_place){rank, world_size > rank ? (uint32_t)world_size : 0};
    }
    return (struct rank_place){.rank = -1};
}
