/* What the name of an MPI function tells. */
#include "shared/util/mpi.h"

#include "shared/util/text.h"

bool mpi_call_is_poll(const char *name)
{
    static const char *const starts[] = {"MPI_Test", "MPI_Iprobe", "MPI_Improbe",
                                         "MPI_Request_get_status", "MPI_Win_test"};

    return text_starts_with_any(name, starts, LENGTH(starts));
}

bool mpi_call_holds_all(const char *name)
{
    static const char *const starts[] = {"MPI_Barrier",  "MPI_All",   "MPI_Reduce_scatter",
                                         "MPI_Finalize", "MPI_Comm_", "MPI_Cart_"};

    return text_starts_with_any(name, starts, LENGTH(starts));
}
