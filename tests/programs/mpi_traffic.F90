! The traffic of mpi_traffic.c, through the binding that -DMPIF_H, -DUSE_MPI or -DUSE_MPI_F08 names.
program traffic
#if defined(USE_MPI_F08)
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(2)
  type(MPI_Comm) :: reversed
#else
#if defined(USE_MPI)
  use mpi
  implicit none
#elif defined(MPIF_H)
  implicit none
  include 'mpif.h'
#endif
  integer :: requests(2), reversed
#endif
  integer :: rank, error
  integer, asynchronous :: out(10) = 0, in(10) = 0

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, 1 - rank, reversed, error)
  if (rank == 0) then
    call MPI_Send(out, 3, MPI_INTEGER, 0, 0, reversed, error)
  else
    call MPI_Recv(in, 10, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, MPI_STATUS_IGNORE, &
                  error)
  end if
  call MPI_Irecv(in, 10, MPI_INTEGER, 1 - rank, 1, MPI_COMM_WORLD, requests(1), error)
  call MPI_Isend(out, 5, MPI_INTEGER, 1 - rank, 1, MPI_COMM_WORLD, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INTEGER, MPI_COMM_WORLD, error)
  call MPI_Barrier(reversed, error)
  call MPI_Comm_free(reversed, error)
  call MPI_Finalize(error)
end program
