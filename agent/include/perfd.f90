! perfd's Fortran interface, which mirrors perfd.h. Link with `pkg-config --libs perfd`.
!
! It has no code of its own: any compiler can turn this file into its perfd.mod.
! Trailing blanks are no part of a name.
module perfd
  use, intrinsic :: iso_c_binding, only: c_double, c_int32_t
  implicit none
  private

  ! The kind of an id, as in `integer(perfd_id) :: solver`.
  integer, parameter, public :: perfd_id = c_int32_t

  public :: perfd_region_id, perfd_enter, perfd_leave, perfd_begin, perfd_end
  public :: perfd_counter_id, perfd_counter_set, perfd_counter_add
  public :: perfd_mark, perfd_pause, perfd_resume

  interface
    ! The same name gives the same id.
    function perfd_region_id(name) result(region)
      import :: perfd_id
      character(*), intent(in) :: name
      integer(perfd_id) :: region
    end function perfd_region_id

    ! Regions nest, and end on the thread where they began.
    subroutine perfd_enter(region) bind(c)
      import :: c_int32_t
      integer(c_int32_t), value :: region
    end subroutine perfd_enter

    subroutine perfd_leave(region) bind(c)
      import :: c_int32_t
      integer(c_int32_t), value :: region
    end subroutine perfd_leave

    ! Enter and leave, by name.
    subroutine perfd_begin(name)
      character(*), intent(in) :: name
    end subroutine perfd_begin

    subroutine perfd_end(name)
      character(*), intent(in) :: name
    end subroutine perfd_end

    ! A counter keeps the unit that it was first given.
    function perfd_counter_id(name, unit) result(counter)
      import :: perfd_id
      character(*), intent(in) :: name
      character(*), intent(in), optional :: unit
      integer(perfd_id) :: counter
    end function perfd_counter_id

    ! Gives a counter its present value, or adds to it.
    subroutine perfd_counter_set(counter, value) bind(c)
      import :: c_double, c_int32_t
      integer(c_int32_t), value :: counter
      real(c_double), value :: value
    end subroutine perfd_counter_set

    subroutine perfd_counter_add(counter, amount) bind(c)
      import :: c_double, c_int32_t
      integer(c_int32_t), value :: counter
      real(c_double), value :: amount
    end subroutine perfd_counter_add

    ! Notes a moment.
    subroutine perfd_mark(text)
      character(*), intent(in) :: text
    end subroutine perfd_mark

    ! Stops and restarts all recording of this process. Pauses do not nest.
    subroutine perfd_pause() bind(c)
    end subroutine perfd_pause

    subroutine perfd_resume() bind(c)
    end subroutine perfd_resume
  end interface
end module perfd
