/* The sizes of data, by its datatype or by a status. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "agent/mpi/wrappers/handles.h"
#include "agent/mpi/wrappers/library.h"
#include "shared/util/macros.h"

/*
 * An entry of the cache is one word, so that threads need no lock: a handle, then a size. A derived
 * type's handle may come back with another size, so it is only marked as one to ask about.
 */
#define TYPE_CACHE_ENTRIES 256
#define TYPE_SIZE_BITS 16
#define TYPE_DERIVED ((UINT64_C(1) << TYPE_SIZE_BITS) - 1)

extern AGENT_HIDDEN _Atomic uint64_t type_cache[TYPE_CACHE_ENTRIES];

uint64_t type_ask_size(MPI_Datatype type);

/* MPICH's handles may be negative, and would then not fit. */
static inline uint64_t type_key(MPI_Datatype type)
{
    return sizeof(MPI_Datatype) == sizeof(uint32_t) ? (uint32_t)HANDLE_KEY(type) : HANDLE_KEY(type);
}

static inline _Atomic uint64_t *type_cache_entry(MPI_Datatype type)
{
    return &type_cache[handle_hash(type_key(type)) % TYPE_CACHE_ENTRIES];
}

/* The type must be one that MPI has accepted, unless the count is 0. */
static inline uint64_t type_bytes(MPI_Count count, MPI_Datatype type)
{
    if (count <= 0)
        return 0;

    uint64_t entry = atomic_load_explicit(type_cache_entry(type), memory_order_relaxed);
    uint64_t size = entry & TYPE_DERIVED;

    if (UNLIKELY(entry >> TYPE_SIZE_BITS != type_key(type) || size == TYPE_DERIVED))
        size = type_ask_size(type);
    return (uint64_t)count * size;
}

uint64_t type_received_bytes(const MPI_Status *status);
