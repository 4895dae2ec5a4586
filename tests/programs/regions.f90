! The calls of the module perfd that examples/regions.f90 does not make, with padded names.
program padded
  use perfd
  implicit none
  character(len=300) :: name = 'padded'

  call perfd_begin(name)
  call perfd_counter_add(perfd_counter_id(name(1:10)), 2.5d0)
  call perfd_counter_add(perfd_counter_id('padded'), 1.5d0)
  call perfd_leave(perfd_region_id('padded'))
  call perfd_pause()
  call perfd_begin('unseen')
  call perfd_end('unseen')
  call perfd_resume()
  call perfd_mark(name)
  call perfd_begin(name(1:3))
  call perfd_end('pad   ')
end program padded
