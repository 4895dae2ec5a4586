/* Finds the runtime that the loader has given an object, or would give it. */
#include "agent/openmp/routes.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#define ROUTES_MAX 1024
#define SCOPE_MAX 1024

OLD_SYMBOL(dlsym);
OLD_SYMBOL(dlerror);

#define GOMP_SPELL(name, version, detail) #name,
static const char *const function_names[] = {GOMP_FUNCTIONS(GOMP_SPELL)};

/* Until the table is full, an entry changes only in its era: the last in which it was right. */
static struct entry {
    _Atomic uint64_t era;
    struct route route;
} entries[ROUTES_MAX];

static _Atomic size_t entry_count;

struct search {
    uintptr_t address;
    uint64_t era;
    bool knows_global;
    uintptr_t global; /* An address in the runtime that every object sees, or 0. */
    const struct route *found;
};

struct imports {
    const struct loaded *loaded;
    bool has_openmp;
    const struct dynamic *runtime; /* To which one of them is bound. */
};

static bool is_runtime(const struct dynamic *object)
{
    return object && dynamic_function(object, "GOMP_barrier") &&
           dynamic_function(object, "omp_get_thread_num");
}

static void note_import(const struct dynamic_import *import, void *context)
{
    struct imports *imports = context;
    uintptr_t target;

    if (imports->runtime || import->symbol->st_shndx != SHN_UNDEF ||
        ELF64_ST_TYPE(import->symbol->st_info) != STT_FUNC ||
        (strncmp(import->name, "omp_", 4) != 0 && strncmp(import->name, "GOMP_", 5) != 0))
        return;
    memcpy(&target, import->slot, sizeof(target));

    const struct dynamic *provider = loaded_at(imports->loaded, target);
    imports->has_openmp = true;
    if (is_runtime(provider))
        imports->runtime = provider;
}

static struct imports read_imports(const struct loaded *loaded, const struct dynamic *object)
{
    struct imports imports = {.loaded = loaded};

    if (is_runtime(object))
        imports.runtime = object;
    else if (object)
        dynamic_visit_imports(object, note_import, &imports);
    return imports;
}

/* The loader looks through all that one dlopen has brought, breadth first. */
static const struct dynamic *find_private_runtime(const struct loaded *loaded,
                                                  const struct dynamic *caller)
{
    static const struct dynamic *scope[SCOPE_MAX];
    size_t count = 1;

    scope[0] = caller;
    for (const struct dynamic *object = caller; object-- > loaded->objects;) {
        if (dynamic_needs(object, scope[0]))
            scope[0] = object;
    }
    for (size_t next = 0; next < count; next++) {
        for (size_t i = 0; i < loaded->count; i++) {
            const struct dynamic *library = &loaded->objects[i];
            size_t place = 0;

            if (!dynamic_needs(scope[next], library))
                continue;
            if (is_runtime(library))
                return library;
            while (place < count && scope[place] != library)
                place++;
            if (place == count && count < SCOPE_MAX)
                scope[count++] = library;
        }
    }
    return NULL;
}

/* For an object none of whose imports is bound yet. Returns false if it needs `search->global`. */
static bool choose_runtime(const struct loaded *loaded, const struct dynamic *caller,
                           const struct search *search, const struct dynamic **runtime)
{
    size_t count = 0;

    for (size_t i = loaded->count; i-- > 0;) {
        if (is_runtime(&loaded->objects[i])) {
            *runtime = &loaded->objects[i];
            count++;
        }
    }
    if (count < 2 || !caller)
        return true;
    if (search->global)
        *runtime = loaded_at(loaded, search->global);
    else if (search->knows_global)
        *runtime = find_private_runtime(loaded, caller) ?: *runtime;
    return search->knows_global;
}

/* A tool that the job was linked with comes before the runtime, and keeps its calls. */
static void fill_route(const struct loaded *loaded, const struct dynamic *runtime,
                       struct route *route)
{
    const struct dynamic *self = loaded_at(loaded, (uintptr_t)fill_route);

    route->is_measured =
        core_is_loaded() && runtime && !dynamic_function(runtime, "__kmpc_fork_call");
    for (const struct dynamic *object = self + 1; object < loaded->objects + loaded->count;
         object++) {
        if (runtime && object < runtime && is_runtime(object))
            continue;
        for (size_t i = 0; i < FUNCTION_COUNT; i++) {
            if (route->next[i])
                continue;
            route->next[i] = dynamic_function(object, function_names[i]);
            if (route->next[i] && runtime && object < runtime)
                route->is_measured = false;
        }
    }
    route->is_measured &=
        route->next[FUNCTION_omp_get_thread_num] && route->next[FUNCTION_omp_get_num_threads];
}

static bool is_same(const struct route *one, const struct route *other)
{
    return one->object.start == other->object.start && one->object.end == other->object.end &&
           one->calls_openmp == other->calls_openmp && one->is_measured == other->is_measured &&
           memcmp(one->next, other->next, sizeof(one->next)) == 0;
}

static const struct route *keep_route(const struct route *route, uint64_t era)
{
    static size_t turn;
    size_t index = 0;

    while (index < entry_count && !is_same(&entries[index].route, route))
        index++;
    if (index == entry_count) {
        index = turn++ % ROUTES_MAX;
        entries[index].era = 0;
        entries[index].route = *route;
        entry_count = MIN(turn, ROUTES_MAX);
    }
    entries[index].era = era;
    return &entries[index].route;
}

static void search_route(const struct loaded *loaded, void *context)
{
    struct search *search = context;
    const struct dynamic *caller = loaded_at(loaded, search->address);
    struct imports imports = read_imports(loaded, caller);
    /* Code that the job has generated lies in no object. */
    struct route route = {
        .object = caller ? caller->extent : (struct extent){search->address, search->address + 1},
        .calls_openmp = imports.has_openmp,
    };

    if (!imports.runtime &&
        !choose_runtime(loaded, imports.has_openmp ? caller : NULL, search, &imports.runtime))
        return;
    fill_route(loaded, imports.runtime, &route);
    search->found = keep_route(&route, search->era);
}

AGENT_NOINLINE static const struct route *add_route(uintptr_t address, uint64_t era)
{
    int saved_errno = errno;
    struct search search = {.address = address, .era = era};

    loaded_inspect(search_route, &search);
    /* Only the loader knows which of several was opened with RTLD_GLOBAL. */
    if (!search.found) {
        search.knows_global = true;
        if (dlsym && dlerror &&
            !(search.global = (uintptr_t)dlsym(RTLD_NEXT, "omp_get_thread_num")))
            dlerror();
        loaded_inspect(search_route, &search);
    }
    if (search.found->is_measured)
        perfd_module_fact(OPENMP_FACT, OPENMP_GOMP);
    errno = saved_errno;
    return search.found;
}

const struct route *routes_find(uintptr_t address)
{
    uint64_t era = core_is_loaded() ? perfd_module_era() : 1;

    for (const struct entry *entry = entries, *end = entries + entry_count; entry < end; entry++) {
        if (entry->era == era && extent_holds(entry->route.object, address))
            return &entry->route;
    }
    return add_route(address, era);
}
