! Spends its time in a module's procedure, a submodule's, an internal one and an inlined one.
module shapes
  implicit none
  real(8), volatile :: sink = 1
  interface
    module subroutine refine(count)
      integer, intent(in) :: count
    end subroutine
  end interface
end module

submodule (shapes) details
contains
  module subroutine refine(count)
    integer, intent(in) :: count
    call polish(count)
    sink = sink + 1
  end subroutine

  subroutine polish(count)
    integer, intent(in) :: count
    integer :: i
    do i = 1, count
      sink = sqrt(sink + i)
    end do
  end subroutine
end submodule

module forces
  use shapes
  implicit none
  private
  public :: add_pairs
contains
  subroutine one_pair(count)
    integer, intent(in) :: count
    integer :: i
    do i = 1, count
      sink = sqrt(sink + 2 * i)
    end do
  end subroutine

  subroutine add_pairs(count)
    integer, intent(in) :: count
    call one_pair(count)
    call finish()
  contains
    subroutine finish()
      integer :: i
      do i = 1, count
        sink = sqrt(sink + 3 * i)
      end do
    end subroutine
  end subroutine
end module

program modules
  use forces
  use shapes
  implicit none
  real :: now = 0
  do while (now < 0.15)
    call add_pairs(1000000)
    call refine(1000000)
    call cpu_time(now)
  end do
end program
