/* Ratios of counters, which the counters view adds when it has their inputs. */
#include "cli/views/derived.h"

#include <string.h>
#include <strings.h>

#include "shared/util/text.h"

#define CYCLES "PAPI_TOT_CYC CYCLES CPU-CYCLES PERF_COUNT_HW_CPU_CYCLES"
#define INSTRUCTIONS "PAPI_TOT_INS INSTRUCTIONS PERF_COUNT_HW_INSTRUCTIONS"

const struct derived_metric derived_metrics[] = {
    {"IPC", "instructions/cycle", INSTRUCTIONS, CYCLES},
    {"L1 miss rate", "misses/access", "PAPI_L1_DCM", "PAPI_L1_DCA"},
    {"L1 miss rate", "misses/access", "PAPI_L1_DCM", "PAPI_LST_INS"},
    {"L1 miss rate", "misses/access", "PAPI_L1_LDM L1-DCACHE-LOAD-MISSES",
     "PAPI_L1_DCR L1-DCACHE-LOADS PAPI_LD_INS"},
    {"L2 miss rate", "misses/access", "PAPI_L2_TCM", "PAPI_L2_TCA"},
    {"L2 miss rate", "misses/access", "PAPI_L2_DCM", "PAPI_L2_DCA"},
    {"L3 miss rate", "misses/access", "PAPI_L3_TCM", "PAPI_L3_TCA"},
    {"L3 miss rate", "misses/access", "LLC-LOAD-MISSES", "LLC-LOADS"},
    {"cache miss rate", "misses/access", "CACHE-MISSES PERF_COUNT_HW_CACHE_MISSES",
     "CACHE-REFERENCES PERF_COUNT_HW_CACHE_REFERENCES"},
    {"branch miss rate", "misses/branch", "PAPI_BR_MSP BRANCH-MISSES PERF_COUNT_HW_BRANCH_MISSES",
     "PAPI_BR_INS BRANCHES BRANCH-INSTRUCTIONS PERF_COUNT_HW_BRANCH_INSTRUCTIONS"},
    {"FP ops per cycle", "operations/cycle", "PAPI_FP_OPS", CYCLES},
    {"FP ops per load", "operations/load", "PAPI_FP_OPS", "PAPI_LD_INS"},
    {"DP ops per cycle", "operations/cycle", "PAPI_DP_OPS", CYCLES},
    {"DP ops per load", "operations/load", "PAPI_DP_OPS", "PAPI_LD_INS"},
    {"SP ops per cycle", "operations/cycle", "PAPI_SP_OPS", CYCLES},
    {"SP ops per load", "operations/load", "PAPI_SP_OPS", "PAPI_LD_INS"},
    {NULL, NULL, NULL, NULL},
};

const char *derived_find_event(const struct profile *profile, const char *name)
{
    array_for_each(file, &profile->files) {
        array_for_each(fact, &file->facts) {
            const char *counter = text_after(fact->key, "counter.");

            if (counter && strcmp(counter, name) == 0)
                return fact->value;
        }
    }
    return NULL;
}

bool derived_lists_event(const char *list, const char *event)
{
    if (strncasecmp(event, "perf::", strlen("perf::")) == 0)
        event += strlen("perf::");
    for (size_t length; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (strncasecmp(list, event, length) == 0 && !event[length])
            return true;
    }
    return false;
}
