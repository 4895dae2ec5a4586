/* What the job view says about how the job was started. */
#include "cli/launch/facts.h"

#include <fnmatch.h>
#include <string.h>

#include "cli/launch/command.h"

#define FACT_SIZE_MAX (16 * KIB)

/* Recordings get passed around, so they keep only variables that bear on speed, and no secret. */
static const char *const harmless_variables[] = {
    "OMP_*",
    "GOMP_CPU_AFFINITY",
    "GOMP_SPINCOUNT",
    "KMP_AFFINITY",
    "KMP_BLOCKTIME",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "CUDA_VISIBLE_DEVICES",
    "OMPI_MCA_btl",
    "OMPI_MCA_pml",
    "UCX_TLS",
    "FI_PROVIDER",
    "SLURM_JOB_ID",
    "SLURM_JOB_NAME",
    "SLURM_JOB_PARTITION",
    "SLURM_CPUS_PER_TASK",
    "SLURM_ARRAY_TASK_ID",
    "PBS_JOBID",
};

static void add_variable(text_list *facts, const char *entry)
{
    char *name = text_format("%.*s", (int)strcspn(entry, "="), entry);

    for (size_t i = 0; i < LENGTH(harmless_variables); i++) {
        if (fnmatch(harmless_variables[i], name, 0) == 0 && strchr(entry, '='))
            array_append(facts, text_format("env.%s", entry));
    }
    free(name);
}

void facts_gather(text_list *facts, char *const *command, char *const *environment,
                  const char *directory)
{
    char *quoted = command_quote(command);

    array_append(facts, text_format("command=%s", quoted));
    free(quoted);
    if (directory)
        array_append(facts, text_format("directory=%s", directory));
    array_append(facts, text_copy("perfd_version=" PERFD_VERSION));
    for (char *const *entry = environment; *entry; entry++)
        add_variable(facts, *entry);

    array_for_each(fact, facts) {
        if (strlen(*fact) >= FACT_SIZE_MAX)
            memcpy(*fact + FACT_SIZE_MAX - sizeof("..."), "...", sizeof("..."));
    }
}
