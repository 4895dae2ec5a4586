/*
 * PAPI turns its perf_event component off on a processor that is newer than its libpfm, though the
 * kernel's own events need no table. It finds this function before libpfm's, and on such a
 * processor is given those events as the processor's.
 */
#include <dlfcn.h>
#include <perfmon/pfmlib.h>
#include <stdbool.h>
#include <string.h>

#include "agent/papi/encoding.h"

typedef pfm_err_t pmu_info_function(pfm_pmu_t pmu, pfm_pmu_info_t *info);

/* PAPI does not take the events that all Intel processors share for a processor's own. */
static bool knows_processor(pmu_info_function *next)
{
    for (int index = 0; index < ENCODING_PMUS_MAX; index++) {
        pfm_pmu_info_t pmu = {.size = sizeof(pmu)};

        if (next((pfm_pmu_t)index, &pmu) == PFM_SUCCESS && pmu.is_present &&
            pmu.type == PFM_PMU_TYPE_CORE && strcmp(pmu.name, "ix86arch") != 0)
            return true;
    }
    return false;
}

__attribute__((visibility("default"))) pfm_err_t pfm_get_pmu_info(pfm_pmu_t pmu,
                                                                  pfm_pmu_info_t *output)
{
    static pmu_info_function *next;

    if (!next)
        next = (pmu_info_function *)dlsym(RTLD_NEXT, "pfm_get_pmu_info");

    pfm_err_t result = next ? next(pmu, output) : PFM_ERR_NOTSUPP;
    if (result == PFM_SUCCESS && pmu == PFM_PMU_PERF_EVENT && !knows_processor(next)) {
        output->type = PFM_PMU_TYPE_CORE;
        /* Only an upper bound: the kernel refuses a group that does not fit. */
        output->num_cntrs = COUNTERS_MAX;
        output->num_fixed_cntrs = 0;
    }
    return result;
}
