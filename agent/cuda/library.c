/* The functions of CUPTI that the module calls, looked up at run time. */
#include "agent/cuda/library.h"

#include <dlfcn.h>
#include <stdio.h>

struct cupti cupti;

bool cupti_open(void)
{
    struct cupti_library *library = &cupti.library;
    const char *missing = NULL;

    if (cupti_find(library, cupti_driver_version()) < 0)
        return false;

#define LOOK_UP(name) (cupti.name = dlsym(library->handle, #name))
#define X(name) missing = LOOK_UP(name) ? missing : #name;
    CUPTI_FUNCTIONS(X)
#undef X
    LOOK_UP(cuptiActivityEnableRuntimeApi);
    LOOK_UP(cuptiActivityEnableDriverApi);
    LOOK_UP(cuptiActivityEnableAllSyncRecords);
    if (missing)
        snprintf(library->problem, sizeof(library->problem),
                 "%s lacks %s; set " CUPTI_ROOT_VARIABLE " to a CUDA Toolkit", library->path,
                 missing);
    return !missing;
}

const char *cupti_result_name(CUptiResult result)
{
    const char *name = NULL;

    cupti.cuptiGetResultString(result, &name);
    return name ? name : "an unknown error";
}
