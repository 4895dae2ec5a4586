/* Rank R writes 1000 * (R + 1) bytes to a file of its own, and as many to one through MPI-IO. */
#include <mpi.h>

#include "measured.h"

int main(void)
{
    static char data[2000];
    char name[16];
    MPI_File file;
    int rank;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    CHECK(rank < 2);
    snprintf(name, sizeof(name), "rank%d", rank);

    int size = 1000 * (rank + 1);
    FILE *stream = fopen(name, "w");
    CHECK(fwrite(data, (size_t)size, 1, stream) == 1 && fclose(stream) == 0);
    CHECK(MPI_File_open(MPI_COMM_WORLD, "shared", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                        &file) == MPI_SUCCESS);
    CHECK(MPI_File_write_at(file, 1000 * rank, data, size, MPI_BYTE, MPI_STATUS_IGNORE) ==
          MPI_SUCCESS);
    MPI_File_close(&file);
    return MPI_Finalize();
}
