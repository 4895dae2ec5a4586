! The twin of gptl_model.c. Its names come padded with blanks, and some by handle.
program model
  use mpi
  implicit none
#include "gptl.inc"
  character(len=40) :: loop = 'CPL:RUN_LOOP'
  integer(8) :: ocean = 0
  integer :: rank, provided, step, side, level, code

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, code)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, code)
  call check(gptlsetoption(gptldopr_preamble, 0))
  call check(gptlsetoption(gptldopr_quotes, 1))
  call check(gptlinitialize())

  call work('CPL:INIT', 2)
  call check(gptlstart(loop))
  do step = 1, 5
    call work('CPL:CLOCK_ADVANCE', 1)
    call check(gptlstart('CPL:ATM_RUN'))
    call check(gptlprefix_set('a:   '))
    !$omp parallel num_threads(2)
    call work('physics', 2 + 2 * rank)
    !$omp end parallel
    call check(gptlprefix_unset())
    do side = 1, 2
      call work('halo ', 1)
    end do
    call check(gptlstop('CPL:ATM_RUN'))

    call check(gptlstart_handle('CPL:OCN_RUN', ocean))
    call work('halo', 1)
    do level = 1, 3
      call check(gptlstart('refine'))
    end do
    call sleep_ms(1)
    do level = 1, 3
      call check(gptlstop('refine'))
    end do
    call check(gptlstop_handle('CPL:OCN_RUN', ocean))
  end do
  call check(gptlstop(trim(loop)))
  if (rank == 1) call work('only_on_rank_1', 2)
  call check(gptlstartstop_vals('measured_elsewhere  ', 2.5d0, 4))
  call check(gptlstart('still_on'))

  call check(gptlpr(rank))
  call check(gptlpr_summary_file(MPI_COMM_WORLD, 'model_timing_stats   '))
  call check(gptlbarrier(MPI_COMM_WORLD, 'last'))
  call check(gptlfinalize())
  call MPI_Finalize(code)

contains

  subroutine check(result)
    integer, intent(in) :: result
    if (result /= 0) error stop
  end subroutine check

  subroutine sleep_ms(time_ms)
    use, intrinsic :: iso_c_binding, only: c_int
    integer, intent(in) :: time_ms
    interface
      integer(c_int) function usleep(time_us) bind(c)
        import :: c_int
        integer(c_int), value :: time_us
      end function usleep
    end interface
    call check(usleep(1000 * time_ms))
  end subroutine sleep_ms

  subroutine work(timer, time_ms)
    character(*), intent(in) :: timer
    integer, intent(in) :: time_ms
    call check(gptlstart(timer))
    call sleep_ms(time_ms)
    call check(gptlstop(timer))
  end subroutine work
end program model
