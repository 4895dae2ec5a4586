/* The module's entry point: looks up what it needs of the library, and hands out its wrappers. */
#include "agent/mpi/wrappers/library.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "agent/module.h"
#include "agent/mpi/wrappers/wrappers.h"
#include "agent/old_symbols.h"

/* Whoever loaded this module has it. */
OLD_SYMBOL(dlsym);

struct library library;

#ifdef OPEN_MPI
/* A program that names a variable has its own copy, and the library's is then out of use. */
static void *find_variable(void *handle, const char *name)
{
    void *address = dlsym(RTLD_DEFAULT, name);

    return address ? address : dlsym(handle, name);
}

static bool find_predefined(void *handle)
{
    library.comm_world = find_variable(handle, "ompi_mpi_comm_world");
    library.comm_null = find_variable(handle, "ompi_mpi_comm_null");
    library.byte = find_variable(handle, "ompi_mpi_byte");
    library.no_op = find_variable(handle, "ompi_mpi_op_no_op");
    library.request_null = find_variable(handle, "ompi_request_null");
    return library.comm_world && library.comm_null && library.byte && library.no_op &&
           library.request_null;
}
#else
static bool find_predefined(void *handle UNUSED)
{
    library.comm_world = MPI_COMM_WORLD;
    library.comm_null = MPI_COMM_NULL;
    library.byte = MPI_BYTE;
    library.no_op = MPI_NO_OP;
    library.request_null = MPI_REQUEST_NULL;
    return true;
}
#endif

static bool find_functions(void *handle)
{
    bool found = true;

#define FIND(name)                       \
    library.name = dlsym(handle, #name); \
    found &= library.name != NULL;
    LIBRARY_FUNCTIONS(FIND)
#undef FIND
    library.type_get_envelope_c = dlsym(handle, "PMPI_Type_get_envelope_c");
    return found;
}

/* PMPI_Send and MPI_Send_c count as MPI_Send, since the binding chooses among them. */
static uint32_t intern_name(const char *symbol)
{
    char name[CALL_NAME_SIZE] = "";
    const char *start = symbol + (symbol[0] == 'P');
    size_t length = strlen(start);

    memcpy(name, start, strcmp(start + length - 2, "_c") == 0 ? length - 2 : length);
    return perfd_module_mpi_name(name);
}

/* While calls passed by, MPI may have given any handle to something else. */
static void forget(void)
{
    world_lock();
    requests_forget();
    messages_forget();
    world_unlock();
}

const char *perfd_mpi_bind(const struct binding *binding)
{
    if (binding->checksum != CALL_LIST_CHECKSUM)
        return "the module is from another build of perfd";
    if (!find_functions(binding->library) || !find_predefined(binding->library))
        return "the library lacks parts of MPI 3.0";

    library.next = binding->next;
    world.is_injected = binding->forget != NULL;
    if (binding->forget)
        *binding->forget = forget;
    for (size_t call = 0; call < CALL_COUNT; call++) {
        if (!binding->next[call])
            continue;
        library.names[call] = intern_name(call_names[call]);
        binding->targets[call] = wrappers[call];
    }
    return NULL;
}
