! Regions, a counter and a mark from Fortran: a rod that cools at both ends.
!
!     gfortran -O2 regions.f90 $(pkg-config --cflags --libs perfd) -o regions
!     perfd-run -- ./regions && perfd report --view tree
program regions
  use, intrinsic :: iso_c_binding, only: c_double
  use perfd
  implicit none
  integer, parameter :: points = 100000, steps = 200
  real(c_double), allocatable :: heat(:)
  integer(perfd_id) :: diffuse, total
  integer :: step

  ! An id spares the lookup of a name, which counts in a short region.
  diffuse = perfd_region_id('diffuse')
  total = perfd_counter_id('heat', 'J')

  call perfd_begin('set up')
  allocate (heat(0:points + 1), source=1.0_c_double)
  heat([0, points + 1]) = 0
  call perfd_end('set up')

  call perfd_begin('solve')
  do step = 1, steps
    call perfd_enter(diffuse)
    heat(1:points) = (heat(0:points - 1) + 2 * heat(1:points) + heat(2:points + 1)) / 4
    call perfd_leave(diffuse)
    call perfd_counter_set(total, sum(heat))
    if (step == steps / 2) call perfd_mark('half way')
  end do
  call perfd_end('solve')
  print '(a, f0.1, a)', 'The rod has ', sum(heat), ' J left.'
end program regions
