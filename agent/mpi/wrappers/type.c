/* Asks MPI for sizes, and caches those that cannot change. */
#include "agent/mpi/wrappers/type.h"

_Atomic uint64_t type_cache[TYPE_CACHE_ENTRIES];

static bool is_predefined(MPI_Datatype type)
{
    int integers, addresses, types, combiner = MPI_UNDEFINED;

    /* The old call is an error for a type that was built with large counts. */
    if (library.type_get_envelope_c) {
        MPI_Count counts[4];

        library.type_get_envelope_c(type, &counts[0], &counts[1], &counts[2], &counts[3],
                                    &combiner);
        return combiner == MPI_COMBINER_NAMED;
    }
    library.PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
    return combiner == MPI_COMBINER_NAMED;
}

uint64_t type_ask_size(MPI_Datatype type)
{
    _Atomic uint64_t *entry = type_cache_entry(type);
    MPI_Count size = 0;

    if (library.PMPI_Type_size_x(type, &size) != MPI_SUCCESS || size < 0)
        return 0;
    if (atomic_load_explicit(entry, memory_order_relaxed) >> TYPE_SIZE_BITS != type_key(type)) {
        uint64_t kept = is_predefined(type) ? MIN((uint64_t)size, TYPE_DERIVED) : TYPE_DERIVED;

        atomic_store_explicit(entry, type_key(type) << TYPE_SIZE_BITS | kept, memory_order_relaxed);
    }
    return size;
}

/* Both families keep bytes in a status, so it needs no type: the receive's may be gone. */
uint64_t type_received_bytes(const MPI_Status *status)
{
#ifdef OPEN_MPI
    /* The field is part of its ABI, and MPI_Get_count would add checks and a division. */
    return status->_ucount;
#else
    int bytes = 0;
    MPI_Count large = 0;

    library.PMPI_Get_count(status, library.byte, &bytes);
    if (LIKELY(bytes >= 0))
        return bytes;
    library.PMPI_Get_elements_x(status, library.byte, &large);
    return MAX(large, 0);
#endif
}
