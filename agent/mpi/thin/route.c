/*
 * An MPI among the global symbols serves every caller, so it goes into the jumps' targets. One that
 * was loaded privately serves only the libraries that link to it, and one process may hold several
 * (mpi4py, and a solver with serial stubs), so those calls are routed by their return address.
 */
#include "agent/mpi/thin/route.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

#include "agent/mpi/thin/imports.h"
#include "agent/mpi/thin/layer.h"
#include "agent/mpi/thin/rebind.h"
#include "agent/objects.h"
#include "shared/util/macros.h"

/* Callers past this many are looked up anew on each call. */
#define MAX_CALLERS 256

struct caller {
    struct object object;
    const struct provider *_Atomic provider; /* Null until object is written. */
};

void *_Atomic route_targets[JUMP_COUNT];

static struct caller callers[MAX_CALLERS];
static atomic_size_t caller_count;

const bool layer_is_injected = false;

void *layer_lookup(const char *name)
{
    return dlsym(RTLD_NEXT, name);
}

/*
 * Programs such as mpi4py test at run time whether a call of MPI 4 exists, and a jump would tell
 * them so of an MPI that lacks it. So those calls have none. Where the library has them, the
 * imports of the objects that are loaded by now are pointed at the wrappers instead.
 */
void layer_connect(const struct provider *provider)
{
    static struct rebinding rebinding;
    bool has_any = false;

    rebinding.provider = provider;
    for (size_t call = JUMP_COUNT; call < CALL_COUNT; call++) {
        if (!provider->next[call])
            continue;
        has_any = true;
        rebinding.destinations[call] = provider->targets[call];
        rebinding.takes_unbound[call] =
            dlsym(RTLD_DEFAULT, call_names[call]) == provider->next[call];
    }
    if (has_any && !rebind_imports(&rebinding))
        imports_note("MPI calls with large counts, such as MPI_Send_c, are not measured: the "
                     "process cannot write to /proc/self/mem; mount /proc");
}

static void publish(unsigned call, void *target)
{
    /* Pairs with the load in the jumps: a module is set up before its wrappers are seen. */
    atomic_store_explicit(&route_targets[call], target, memory_order_release);
}

static const struct provider *recall(const void *address)
{
    size_t count = atomic_load_explicit(&caller_count, memory_order_relaxed);

    for (size_t i = 0; i < MIN(count, MAX_CALLERS); i++) {
        /* Pairs with the release in remember(). */
        const struct provider *provider =
            atomic_load_explicit(&callers[i].provider, memory_order_acquire);

        if (provider && object_contains(&callers[i].object, address))
            return provider;
    }
    return NULL;
}

static void remember(const void *address, const struct provider *provider)
{
    struct object object;

    if (recall(address))
        return;
    /* Code made at run time is in no object. */
    if (!objects_find(address, &object))
        object = (struct object){.start = (uintptr_t)address, .end = (uintptr_t)address + 1};

    size_t index = atomic_fetch_add_explicit(&caller_count, 1, memory_order_relaxed);

    if (index >= MAX_CALLERS)
        return;
    callers[index].object = object;
    atomic_store_explicit(&callers[index].provider, provider, memory_order_release);
}

static void *route_globally(unsigned call, const void *caller)
{
    void *next = provider_lookup(NULL, call_names[call]);
    const struct provider *provider = next ? provider_get(NULL) : NULL;

    if (!provider)
        return next;
    /* Libraries that already use a private MPI keep it when another becomes global. */
    if (atomic_load_explicit(&caller_count, memory_order_relaxed) > 0)
        remember(caller, provider);
    else
        for (unsigned each = 0; each < JUMP_COUNT; each++)
            publish(each, provider->targets[each]);
    return provider->targets[call];
}

/* Looks in the object around the address `inside`, and in the libraries that it links to. */
static void *route_privately(unsigned call, const void *caller, const void *inside)
{
    void *scope = provider_open_scope(inside);

    if (!scope)
        return NULL;

    void *next = provider_lookup(scope, call_names[call]);
    const struct provider *provider = next ? provider_get(scope) : NULL;

    dlclose(scope);
    if (!provider)
        return next;
    remember(caller, provider);
    return provider->targets[call];
}

static void *route_with_loader(unsigned call, const void *caller)
{
    void *target = route_globally(call, caller);

    if (!target)
        target = route_privately(call, caller, caller);
    /* After a tail call, the return address is in an object that knows nothing of MPI. */
    if (!target)
        target = route_privately(call, caller, objects_find_function(call_names[call]));
    /* The job must not find the failures of these lookups. */
    dlerror();
    return target;
}

/* With no dlopen nothing is private, and the order of loading is the order of lookup. */
static void *route_without_loader(unsigned call)
{
    static atomic_flag noted = ATOMIC_FLAG_INIT;
    void *target = objects_find_function(call_names[call]);

    if (!atomic_flag_test_and_set(&noted))
        imports_note("MPI calls are not measured: the program has no dlopen; link it with -ldl");
    publish(call, target);
    return target;
}

/* Takes the calls of a program that saw the jumps and concluded that it has an MPI. */
static int fail_call(void)
{
    static atomic_flag noted = ATOMIC_FLAG_INIT;

    if (!atomic_flag_test_and_set(&noted))
        imports_note("the program called an MPI function that only perfd defines, and got an "
                     "error; run it with --without mpi");
    return 1;
}

void *route_call(unsigned call, const void *caller)
{
    const struct provider *provider = recall(caller);

    if (provider && provider->targets[call])
        return provider->targets[call];

    int saved_errno = errno;
    void *target =
        imports_have_loader() ? route_with_loader(call, caller) : route_without_loader(call);

    errno = saved_errno;
    return target ? target : (void *)fail_call;
}
