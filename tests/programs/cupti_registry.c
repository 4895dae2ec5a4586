/* Asks the module's search about the CUPTI that it is given, before and after a tool registers. */
#include <dlfcn.h>
#include <stdio.h>

#include "agent/cuda/registry.h"

static void callback(void)
{
}

int main(int argc, char **argv)
{
    void *cupti = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    int (*enrol)(void (*)(void), void (*)(void)) =
        cupti ? dlsym(cupti, "cuptiActivityRegisterCallbacks") : NULL;

    if (!enrol)
        return 1;
    printf("before=%d\n", registry_may_have_callbacks(enrol));
    fflush(stdout);
    if (enrol(callback, callback) != 0)
        return 1;
    printf("after=%d\n", registry_may_have_callbacks(enrol));
    return 0;
}
