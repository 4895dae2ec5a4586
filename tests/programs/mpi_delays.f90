! The patterns "receive", "synchronous_send" and "allreduce" of mpi_delays.c, with rank 1 late.
module patterns
  use mpi_f08
  implicit none
  integer :: rank, word = 0
contains
  subroutine planted_delay()
    real :: start, now
    integer, volatile :: turn
    call cpu_time(start)
    now = start
    do while (now - start < 0.15)
      do turn = 1, 200000
      end do
      call cpu_time(now)
    end do
  end subroutine

  subroutine receive()
    if (rank == 1) call MPI_Send(word, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD)
    if (rank == 0) call MPI_Recv(word, 1, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end subroutine

  subroutine synchronous_send()
    if (rank == 0) call MPI_Ssend(word, 1, MPI_INTEGER, 1, 0, MPI_COMM_WORLD)
    if (rank == 1) call MPI_Recv(word, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end subroutine

  subroutine allreduce()
    call MPI_Allreduce(MPI_IN_PLACE, word, 1, MPI_INTEGER, MPI_BOR, MPI_COMM_WORLD)
  end subroutine

  ! With 8 bytes, the clock counts CLOCK_MONOTONIC's nanoseconds.
  subroutine run_round(name, pattern)
    character(*) :: name
    external :: pattern
    integer(8) :: start, arrival
    call MPI_Barrier(MPI_COMM_WORLD)
    call system_clock(start)
    if (rank == 1) call planted_delay()
    call system_clock(arrival)
    call pattern()
    write (10, *) name, start, arrival, arrival, 0
  end subroutine
end module

program delays
  use patterns
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  open (10, file="stamps." // achar(48 + rank), recl=200)
  call run_round("receive", receive)
  call run_round("synchronous_send", synchronous_send)
  call run_round("allreduce", allreduce)
  call MPI_Finalize()
end program
