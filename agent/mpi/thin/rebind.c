/* Writes to the words through which the loaded objects call MPI. */
#include "agent/mpi/thin/rebind.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "agent/mpi/binding.h"
#include "agent/objects.h"

struct pass {
    const struct rebinding *rebinding;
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
    struct pass *pass = context;
    const struct rebinding *rebinding = pass->rebinding;

    if (strncmp(import->name + (import->name[0] == 'P'), "MPI_", strlen("MPI_")) != 0)
        return;
    for (size_t call = 0; call < CALL_COUNT; call++) {
        const void *next = rebinding->provider->next[call];

        /* A library's calls of itself are part of an outer call, which may not have been seen. */
        if (!rebinding->destinations[call] || object_contains(import->object, next) ||
            strcmp(import->name, call_names[call]) != 0)
            continue;
        if (import->unbound ? rebinding->takes_unbound[call] : *import->slot == next)
            pass->failed |= !overwrite(pass->memory, import->slot, rebinding->destinations[call]);
    }
}

bool rebind_imports(const struct rebinding *rebinding)
{
    struct pass pass = {rebinding, open("/proc/self/mem", O_WRONLY | O_CLOEXEC), false};

    objects_visit_imports(rebind, &pass);
    if (pass.memory >= 0)
        close(pass.memory);
    return !pass.failed;
}
