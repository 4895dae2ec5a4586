/* Tells which MPI a provider is, and puts the matching module in front of it. */
#include "agent/mpi/thin/provider.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/mpi/thin/imports.h"
#include "agent/mpi/thin/layer.h"
#include "agent/objects.h"
#include "shared/util/macros.h"

#define MAX_PROVIDERS 8
#define NOTE_SIZE 1024

struct family {
    const char *name;   /* Of the module, and of the build option. */
    const char *marker; /* A symbol that the family's mpi.h names, so every member has it. */
};

static const struct family families[] = {
    {.name = "openmpi", .marker = "ompi_mpi_comm_world"},
    {.name = "mpich", .marker = "MPIR_Dup_fn"},
};

static struct provider providers[MAX_PROVIDERS];
static atomic_size_t provider_count;
static atomic_flag adding = ATOMIC_FLAG_INIT;
static bool module_bound;

PRINTF_LIKE(1) static void note(const char *format, ...)
{
    char text[NOTE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    imports_note(text);
}

void *provider_lookup(void *scope, const char *name)
{
    void *address = layer_lookup(name);

    if (address || !scope)
        return address;

    struct object thin_layer = objects_own();

    address = dlsym(scope, name);
    return object_contains(&thin_layer, address) ? NULL : address;
}

void *provider_open_scope(const void *address)
{
    struct object object;

    if (!objects_find(address, &object) || !object.path[0])
        return NULL;
    return dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
}

/* A build for the standard ABI of MPI 5 has its family's symbols, but not its types. */
static bool has_standard_abi(void *library)
{
    int (*get_version)(int *major, int *minor) = dlsym(library, "PMPI_Abi_get_version");
    int major = -1, minor = -1;

    return get_version && get_version(&major, &minor) == 0 && major > 0;
}

/* The marker must be the library's own: a layer that translates between MPIs only links to one. */
static const struct family *identify(void *library, const struct object *object)
{
    for (size_t i = 0; i < LENGTH(families); i++)
        if (object_contains(object, dlsym(library, families[i].marker)))
            return has_standard_abi(library) ? NULL : &families[i];
    return NULL;
}

/* Returns null, or what went wrong. */
static const char *bind_module(const struct family *family, const struct binding *binding)
{
    /* Static, since the job's stack may be small. */
    static char path[PATH_MAX + NAME_MAX];

    if (!realpath(objects_own().path, path))
        return strerror(errno);
    snprintf(strrchr(path, '/'), NAME_MAX, "/mpi-%s.so", family->name);

    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    __typeof__(perfd_mpi_bind) *bind = module ? dlsym(module, "perfd_mpi_bind") : NULL;

    return bind ? bind(binding) : dlerror();
}

static const void *first_function(const struct provider *provider)
{
    for (size_t call = 0; call < CALL_COUNT; call++)
        if (provider->next[call])
            return provider->next[call];
    return NULL;
}

static void wrap(struct provider *provider, void *scope)
{
    const void *inside = provider_lookup(scope, "PMPI_Init");
    struct object object = {.path = "?"};
    struct binding binding = {
        .checksum = CALL_LIST_CHECKSUM,
        .library = provider_open_scope(inside),
        .next = provider->next,
        .targets = provider->targets,
        .forget = layer_is_injected ? &provider->forget : NULL,
    };

    objects_find(inside ? inside : first_function(provider), &object);

    const struct family *family = binding.library ? identify(binding.library, &object) : NULL;

    if (!family) {
        note("MPI calls into %s are not measured: it is a serial stub or an MPI that perfd does "
             "not know; use Open MPI or an MPI of the MPICH family, with its own ABI",
             object.path);
    } else if (module_bound) {
        note("some MPI calls into %s are not measured: the process reaches MPI in two ways, and "
             "perfd follows the first; link all its parts to the same MPI and tools",
             object.path);
    } else {
        const char *problem = bind_module(family, &binding);

        module_bound = !problem;
        if (module_bound)
            layer_connect(provider);
        else
            note("MPI calls into %s are not measured (%s); build perfd with -D%s=enabled, on the "
                 "system that the job runs in",
                 object.path, problem, family->name);
    }
}

/* The jumps hold these addresses for ever, so their libraries must outlast the job's dlclose. */
static void keep_loaded(const struct provider *provider)
{
    struct object kept = {0};

    for (size_t call = 0; call < CALL_COUNT; call++) {
        const void *function = provider->next[call];

        if (function && !object_contains(&kept, function) && objects_find(function, &kept))
            provider_open_scope(function);
    }
}

static const struct provider *find_same(const struct provider *wanted)
{
    /* Pairs with the release in add(). */
    size_t count = atomic_load_explicit(&provider_count, memory_order_acquire);

    for (size_t i = 0; i < count; i++)
        if (memcmp(providers[i].next, wanted->next, sizeof(wanted->next)) == 0)
            return &providers[i];
    return NULL;
}

static const struct provider *add(const struct provider *found, void *scope)
{
    size_t count = atomic_load_explicit(&provider_count, memory_order_relaxed);

    if (count == MAX_PROVIDERS)
        return NULL;
    providers[count] = *found;
    keep_loaded(&providers[count]);
    wrap(&providers[count], scope);
    atomic_store_explicit(&provider_count, count + 1, memory_order_release);
    return &providers[count];
}

const struct provider *provider_get(void *scope)
{
    struct provider found = {.forget = NULL};

    for (size_t call = 0; call < CALL_COUNT; call++)
        found.next[call] = found.targets[call] = provider_lookup(scope, call_names[call]);

    const struct provider *provider = find_same(&found);

    if (provider || atomic_flag_test_and_set(&adding))
        return provider;
    provider = find_same(&found);
    if (!provider)
        provider = add(&found, scope);
    atomic_flag_clear(&adding);
    return provider;
}
