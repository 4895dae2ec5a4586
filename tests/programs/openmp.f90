! OpenMP's constructs in Fortran, whose lock functions have names of their own.
program sums
  use omp_lib
  implicit none
  integer(omp_lock_kind) :: lock
  integer :: item, total, members

  total = 0
  members = 0
  call omp_init_lock(lock)
  !$omp parallel num_threads(3) ! region
  !$omp do schedule(dynamic) reduction(+:total)
  do item = 1, 100
    total = total + item
  end do
  call omp_set_lock(lock)
  members = members + 1
  call omp_unset_lock(lock)
  !$omp end parallel
  print *, total, members
end program
