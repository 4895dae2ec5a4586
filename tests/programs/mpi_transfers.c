/* Windows and files, on two ranks. */
#include "mpi_scenario.h"

static MPI_Request request;

static void finish(void)
{
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void access_rank_one(MPI_Win window)
{
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
    MPI_Put(out, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
    MPI_Put(out, 99, MPI_INT, MPI_PROC_NULL, 0, 99, MPI_INT, window);
    MPI_Get(in, 2, MPI_INT, 1, 10, 2, MPI_INT, window);
    MPI_Accumulate(out, 3, MPI_INT, 1, 20, 3, MPI_INT, MPI_SUM, window);
    MPI_Get_accumulate(out, 4, MPI_INT, in + 100, 4, MPI_INT, 1, 30, 4, MPI_INT, MPI_SUM, window);
    MPI_Fetch_and_op(NULL, in + 200, MPI_INT, 1, 40, MPI_NO_OP, window);
    MPI_Compare_and_swap(out, out + 4, in + 300, MPI_INT, 1, 50, window);
    MPI_Win_flush(1, window);
    MPI_Rput(out, 5, MPI_INT, 1, 0, 5, MPI_INT, window, &request);
    finish();
    MPI_Rget(in, 6, MPI_INT, 1, 10, 6, MPI_INT, window, &request);
    finish();
    MPI_Raccumulate(out, 7, MPI_INT, 1, 20, 7, MPI_INT, MPI_SUM, window, &request);
    finish();
    MPI_Rget_accumulate(NULL, 0, MPI_DATATYPE_NULL, in, 8, MPI_INT, 1, 30, 8, MPI_INT, MPI_NO_OP,
                        window, &request);
    finish();
    MPI_Win_unlock(1, window);
}

static void windows(void)
{
    MPI_Win window;
    MPI_Group both;
    void *base;

    MPI_Win_allocate(1000, sizeof(int), MPI_INFO_NULL, WORLD, &base, &window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    if (rank == 0)
        access_rank_one(window);
    MPI_Barrier(WORLD);
    MPI_Comm_group(WORLD, &both);
    MPI_Win_post(both, 0, window);
    MPI_Win_start(both, 0, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    MPI_Group_free(&both);
    MPI_Win_free(&window);
}

/* Each rank has 100 bytes of the file, and rank 1's last read runs 90 past the end. */
static void files(void)
{
    MPI_Offset own = (MPI_Offset)100 * rank;
    MPI_Status status;
    MPI_File file;
    int bytes;

    CHECK(MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file) ==
          MPI_SUCCESS);
    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    MPI_File_write_at_all(file, own, out, 25, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_seek(file, own, MPI_SEEK_SET);
    MPI_File_write(file, out, 3, MPI_CHAR, &status);
    MPI_Get_count(&status, MPI_CHAR, &bytes);
    CHECK(bytes == 3);
    MPI_File_write(file, out, 0, MPI_CHAR, &status);
    MPI_File_iwrite_at(file, own, out, 5, MPI_CHAR, &request);
    finish();
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_read_at_all_begin(file, own, in, 7, MPI_CHAR);
    MPI_File_read_at_all_end(file, in, MPI_STATUS_IGNORE);
    MPI_File_iread(file, in, 9, MPI_CHAR, &request);
    finish();
    MPI_File_read_at(file, own + 90, in, 100, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"windows", windows}, {"files", files}, {0}};

    return run_scenario(argc, argv, scenarios);
}
