/*
 * The thin layer that `perfd attach --inject` loads into a running process. Its constructor points
 * the job's imports of MPI calls at the detours, for good. From then on a daemon turns the wrappers
 * on and off through the segment, with no need to stop the process again.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

#include "agent/mpi/thin/detours.h"
#include "agent/mpi/thin/imports.h"
#include "agent/mpi/thin/layer.h"
#include "agent/mpi/thin/rebind.h"
#include "agent/mpi/thin/route.h"
#include "agent/objects.h"
#include "shared/segment/injection.h"

#define SIGN_OF_MPI "PMPI_Init"

const bool layer_is_injected = true;

const _Atomic uint64_t *detours_switch;
_Atomic uint64_t detours_followed;
void *_Atomic detours_targets[CALL_COUNT];

static struct rebinding rebinding;

/* What the program itself has under the name is a tool, or only its way to a library's function. */
void *layer_lookup(const char *name)
{
    void *address = dlsym(RTLD_DEFAULT, name);
    struct object object;

    if (address && objects_find(address, &object) && !object.path[0])
        return objects_find_function_after(address, name);
    return address;
}

static void publish(void *const *targets)
{
    for (size_t call = 0; call < CALL_COUNT; call++)
        atomic_store_explicit(&detours_targets[call], targets[call], memory_order_relaxed);
}

void layer_connect(const struct provider *provider)
{
    /* An agent that was there already comes before this library in the loader's list. */
    bool brought_agent = objects_find_function("perfd_module_inject") != NULL;
    const void *first = objects_find_function_after(NULL, SIGN_OF_MPI);
    bool is_only_mpi = !objects_find_function_after(first, SIGN_OF_MPI);

    detours_switch = perfd_module_inject(brought_agent);
    if (!detours_switch)
        return;
    rebinding.provider = provider;
    for (size_t call = 0; call < CALL_COUNT; call++) {
        const void *global = dlsym(RTLD_DEFAULT, call_names[call]);

        if (provider->next[call])
            rebinding.destinations[call] = detours[call];
        rebinding.takes_unbound[call] = global ? global == provider->next[call] : is_only_mpi;
    }
    publish(provider->next);
    if (!rebind_imports(&rebinding))
        imports_note("MPI calls are not measured: the process cannot write to /proc/self/mem; "
                     "start it under perfd-run");
}

static void follow_switch(void)
{
    const struct provider *provider = rebinding.provider;
    uint64_t state = *detours_switch;

    if (state == detours_followed)
        return;
    if (injection_is_on(state)) {
        provider->forget();
        /* Libraries may have come since, and lazy binding may have raced with the last pass. */
        rebind_imports(&rebinding);
    }
    publish(injection_is_on(state) ? provider->targets : provider->next);
    /* Pairs with the load in the detours. */
    atomic_store_explicit(&detours_followed, state, memory_order_release);
}

/* Takes the first call after the switch has moved. Those of other threads pass by meanwhile. */
void *route_call(unsigned call, const void *caller __attribute__((unused)))
{
    static atomic_flag following = ATOMIC_FLAG_INIT;
    int saved_errno = errno;

    if (atomic_flag_test_and_set(&following))
        return rebinding.provider->next[call];
    follow_switch();
    atomic_flag_clear(&following);
    errno = saved_errno;
    return detours_targets[call];
}

__attribute__((constructor)) static void start(void)
{
    if (!imports_have_loader())
        return;

    void *scope = layer_lookup(SIGN_OF_MPI)
                      ? NULL
                      : provider_open_scope(objects_find_function_after(NULL, SIGN_OF_MPI));

    provider_get(scope);
    if (scope)
        dlclose(scope);
    /* The job must not find the failures of these lookups. */
    dlerror();
}
