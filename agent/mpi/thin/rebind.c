/* Points the job's imports of calls that have no jump at their wrappers. */
#include "agent/mpi/thin/rebind.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "agent/mpi/thin/imports.h"
#include "agent/mpi/thin/objects.h"

struct rebinding {
    const struct provider *provider;
    bool is_global[CALL_COUNT]; /* An unbound import would come to the provider's function. */
    int memory;
    bool failed;
};

/* A slot may be read-only, and mprotect could race with a thread that is loading its object. */
static bool overwrite(int memory, void *const *slot, void *value)
{
    return pwrite(memory, &value, sizeof(value), (off_t)(uintptr_t)slot) == sizeof(value);
}

static void rebind(const struct import *import, void *context)
{
    struct rebinding *rebinding = context;
    const struct provider *provider = rebinding->provider;

    if (strncmp(import->name + (import->name[0] == 'P'), "MPI_", strlen("MPI_")) != 0)
        return;
    for (size_t call = JUMP_COUNT; call < CALL_COUNT; call++) {
        if (!provider->next[call] || strcmp(import->name, call_names[call]) != 0)
            continue;
        if (import->unbound ? rebinding->is_global[call] : *import->slot == provider->next[call])
            rebinding->failed |=
                !overwrite(rebinding->memory, import->slot, provider->targets[call]);
    }
}

bool rebind_newer_calls(const struct provider *provider)
{
    struct rebinding rebinding = {.provider = provider};
    bool has_any = false;

    for (size_t call = JUMP_COUNT; call < CALL_COUNT; call++) {
        if (!provider->next[call])
            continue;
        has_any = true;
        rebinding.is_global[call] = dlsym(RTLD_DEFAULT, call_names[call]) == provider->next[call];
    }
    if (!has_any)
        return true;
    rebinding.memory = open("/proc/self/mem", O_WRONLY | O_CLOEXEC);
    objects_visit_imports(rebind, &rebinding);
    if (rebinding.memory >= 0)
        close(rebinding.memory);
    return !rebinding.failed;
}
