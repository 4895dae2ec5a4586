/* The job's MPI library. A module is not linked to it, and reaches all of it through here. */
#pragma once

#include <mpi.h>
#include <stdint.h>

#include "agent/mpi/binding.h"

/* What the handlers call. All are local, and as PMPI_ functions no tool of the job sees them. */
#define LIBRARY_FUNCTIONS(X)           \
    X(PMPI_Cart_shift)                 \
    X(PMPI_Cartdim_get)                \
    X(PMPI_Comm_create_keyval)         \
    X(PMPI_Comm_free_keyval)           \
    X(PMPI_Comm_group)                 \
    X(PMPI_Comm_rank)                  \
    X(PMPI_Comm_remote_group)          \
    X(PMPI_Comm_set_attr)              \
    X(PMPI_Comm_size)                  \
    X(PMPI_Comm_test_inter)            \
    X(PMPI_Dist_graph_neighbors)       \
    X(PMPI_Dist_graph_neighbors_count) \
    X(PMPI_Error_class)                \
    X(PMPI_Finalized)                  \
    X(PMPI_Get_count)                  \
    X(PMPI_Get_elements_x)             \
    X(PMPI_Get_library_version)        \
    X(PMPI_Graph_neighbors)            \
    X(PMPI_Graph_neighbors_count)      \
    X(PMPI_Group_free)                 \
    X(PMPI_Group_size)                 \
    X(PMPI_Group_translate_ranks)      \
    X(PMPI_Initialized)                \
    X(PMPI_Query_thread)               \
    X(PMPI_Status_set_elements)        \
    X(PMPI_Test_cancelled)             \
    X(PMPI_Topo_test)                  \
    X(PMPI_Type_get_envelope)          \
    X(PMPI_Type_size_x)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): name is a declarator. */
#define LIBRARY_MEMBER(name) __typeof__(name) *name;

struct library {
    void *const *next;          /* By call: the definition that the job would have reached. */
    uint32_t names[CALL_COUNT]; /* By call: the core's id. */

    /* Open MPI's predefined handles are addresses of its variables. */
    MPI_Comm comm_world;
    MPI_Comm comm_null;
    MPI_Datatype byte;
    MPI_Op no_op;
    MPI_Request request_null;

    LIBRARY_FUNCTIONS(LIBRARY_MEMBER)

    /* Null before MPI 4. The library may be newer than the mpi.h that the module was built with. */
    int (*type_get_envelope_c)(MPI_Datatype type, MPI_Count *integers, MPI_Count *addresses,
                               MPI_Count *large_counts, MPI_Count *types, int *combiner);
};

extern AGENT_HIDDEN struct library library;
